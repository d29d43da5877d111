import { asProblem } from "@statekeel/http";
import type { ClosingNote, Correction, Cover, LogRecord, OpeningNote, Stream } from "@statekeel/schemas";
import {
  correctedTime,
  coversAll,
  coversKey,
  coversPrincipal,
  joinFrames,
  KIB,
  MIB,
  NOTE,
  namesIn,
  STREAMS,
} from "@statekeel/schemas";
import { adoptIfInherited } from "../operations/adoption.ts";
import type { Caller } from "../store/caller.ts";
import type { Stretch } from "../store/living.ts";
import { living } from "../store/living.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { correctionsIn } from "../store/time.ts";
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
    readonly start: number,
    readonly corrections: Correction[],
    private readonly bytes: number,
    private readonly wanted: (record: LogRecord, time: number) => boolean,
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
    const wanted = stretch.records.filter(({ record }) =>
      this.wanted(record, correctedTime(this.corrections, record.head)),
    );
    // Asking for ever newer views would let a key that is rewritten all the time push the cut on for ever.
    if (from >= this.start && !stretch.gaps) return wanted;
    const { records, killedAt } = await living(this.reader, wanted);
    this.#target = Math.max(this.#target, killedAt + 1);
    return records;
  }

  get time(): number {
    return correctedTime(this.corrections, (this.records[this.at] as Stretch["records"][number]).record.head);
  }
}

/** Records that hold no names, and on which the others depend. A replay needs them whenever they were written. */
const ALWAYS = new Set<LogRecord["type"]>(["Purged", "ChainRestarted", "ChainTrace", "Term", "ClockSet"]);

function selector(store: Store, selection: Selection): (record: LogRecord, time: number) => boolean {
  const owners = new Set(namesIn(selection.principal).map((principal) => store.principalId(principal)));
  return (record, time) => {
    if (ALWAYS.has(record.type)) return true;
    if (time > selection.untilMs) return false;
    if (record.type === "StateVersion") return coversKey(selection, record.key);
    if (record.type === "CallMade") return coversPrincipal(selection, record.call.principal);
    return (
      (record.type === "TaskVersion" || record.type === "EventVersion") &&
      (coversAll(selection) || owners.has(record.owner))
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
  await Promise.all(namesIn(principal).map((name) => adoptIfInherited(store, "calls", name, caller)));
  const time = store.backends.views.now?.() ?? Date.now();
  const bytes = Math.max(STRETCH_BYTES_MIN, Math.floor(WINDOW_BYTES / readers.length));
  const wanted = selector(store, selection);
  const cuts = await Promise.all(
    readers.map(
      async (reader) =>
        new Cut(reader, await reader.end(caller), await correctionsIn(reader, caller), bytes, wanted),
    ),
  );
  checkFence(caller, () => true);

  const { store: id, salt, partitions } = store.identity;
  const byShard = <Value>(pick: (cut: Cut) => Value): Record<number, Value> =>
    Object.fromEntries(cuts.map((cut) => [cut.reader.shard.index, pick(cut)]));
  const [ends, corrections] = [byShard((cut) => cut.start), byShard((cut) => cut.corrections)];
  const { latestOnlyKinds } = store.policy;
  return merged(store, { store: id, salt, partitions, time, ends, corrections, latestOnlyKinds }, cuts);
}
