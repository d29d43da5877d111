import { asProblem } from "@statekeel/http";
import type { ClosingNote, Cover, LogRecord, OpeningNote, Stream } from "@statekeel/schemas";
import { coversKey, coversPrincipal, joinFrames, KIB, MIB, NOTE, STREAMS } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Stretch } from "../store/living.ts";
import { living } from "../store/living.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { checkFence } from "./fence.ts";

/** What the partitions of one export hold in memory between them. */
const WINDOW_BYTES = 3 * MIB;
const STRETCH_BYTES_MIN = 64 * KIB;
const SEND_BYTES = 256 * KIB;

export interface Selection extends Cover {
  /** Leave out what was written later. Purges stay, whenever they were. */
  untilMs: number;
  /** Only tasks and calls. */
  chains: boolean;
}

/**
 * One partition's records that are not purged, up to a cut between two appends.
 *
 * A record is left out if a view says that it is dead, and its killer may have come after the export
 * began. So the cut moves on to take in every killer that a view has shown, and the receiver drops
 * what those killed among the records that it already has.
 */
class Cut {
  records: Stretch["records"] = [];
  at = 0;
  #position = 0;
  #target: number;
  #ahead: Promise<Stretch["records"]> | undefined;

  constructor(
    readonly reader: Reader,
    private readonly start: number,
    private readonly bytes: number,
    private readonly wanted: (record: LogRecord) => boolean,
  ) {
    this.#target = start;
  }

  /** False when there are no more. */
  async refill(): Promise<boolean> {
    do {
      if (!this.#ahead && this.#position >= this.#target) return false;
      this.records = await (this.#ahead ?? this.#read());
      this.#ahead = this.#position < this.#target ? this.#read() : undefined;
      this.#ahead?.catch(() => {});
    } while (this.records.length === 0);
    this.at = 0;
    return true;
  }

  async #read(): Promise<Stretch["records"]> {
    const from = this.#position;
    const stretch = await this.reader.stretch(from, { bytes: this.bytes, waitMs: 0 }, this.#target);
    this.#position = stretch.next;
    const wanted = stretch.records.filter(({ record }) => this.wanted(record));
    // Asking for ever newer views would let a key that is rewritten all the time push the cut on for ever.
    if (from >= this.start && !stretch.gaps) return wanted;
    const { records, killedAt } = await living(this.reader, wanted);
    this.#target = Math.max(this.#target, killedAt + 1);
    return records;
  }

  get time(): number {
    return this.records[this.at]?.record.head.time as number;
  }
}

function selector(store: Store, selection: Selection): (record: LogRecord) => boolean {
  const owner = selection.principal === null ? undefined : store.principalId(selection.principal);
  return (record) => {
    if (record.type === "Purged") return true;
    if (record.head.time > selection.untilMs) return false;
    if (record.type === "StateVersion") return coversKey(selection, record.key);
    if (record.type === "CallMade") return coversPrincipal(selection, record.call.principal);
    return (
      (record.type === "TaskVersion" || record.type === "EventVersion") && (owner ?? record.owner) === record.owner
    );
  };
}

const noteFrame = (note: OpeningNote | ClosingNote): Buffer =>
  joinFrames([[NOTE, Buffer.from(JSON.stringify(note))]]);

async function* merged(store: Store, opening: OpeningNote, cuts: Cut[]): AsyncGenerator<Buffer> {
  yield noteFrame(opening);
  try {
    const filled = await Promise.all(cuts.map((cut) => cut.refill()));
    const open = cuts.filter((_, at) => filled[at]);
    while (open.length > 0) {
      const frames: [number, Buffer][] = [];
      for (let size = 0; size < SEND_BYTES && open.length > 0; ) {
        const cut = open.reduce((earliest, other) => (other.time < earliest.time ? other : earliest));
        const { bytes } = cut.records[cut.at++] as Stretch["records"][number];
        frames.push([cut.reader.shard.index, bytes]);
        size += bytes.length;
        if (cut.at === cut.records.length && !(await cut.refill())) open.splice(open.indexOf(cut), 1);
      }
      yield joinFrames(frames);
    }
    yield noteFrame({ ok: true });
  } catch (error) {
    yield noteFrame({ ok: false, detail: asProblem(error, store.logger).detail });
  }
}

/** The frames of an export: a cut of each partition, merged by time. */
export async function openCut(store: Store, selection: Selection, caller: Caller): Promise<AsyncGenerator<Buffer>> {
  const { prefix, principal, chains } = selection;
  const holds = (stream: Stream): boolean =>
    stream === "envelopes"
      ? !chains && (prefix !== null || principal === null)
      : principal !== null || prefix === null;
  const readers = STREAMS.filter(holds).flatMap((stream) => store.partitions(stream).map(({ reader }) => reader));
  const time = Date.now();
  const ends = await Promise.all(readers.map((reader) => reader.end(caller)));
  checkFence(caller, () => true);

  const bytes = Math.max(STRETCH_BYTES_MIN, Math.floor(WINDOW_BYTES / readers.length));
  const cuts = readers.map((reader, at) => new Cut(reader, ends[at] as number, bytes, selector(store, selection)));
  const { store: id, salt, partitions } = store.identity;
  const byShard = Object.fromEntries(readers.map(({ shard }, at) => [shard.index, ends[at] as number]));
  return merged(store, { store: id, salt, partitions, time, ends: byShard }, cuts);
}
