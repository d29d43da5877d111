import { handled } from "@statekeel/base";
import { asProblem } from "@statekeel/http";
import {
  type Coverage,
  correctedTime,
  coversAll,
  coversKey,
  isChange,
  namesIn,
  rulesOf,
  subjectOf,
} from "@statekeel/machine";
import {
  type ClosingNote,
  type Correction,
  encodeRecord,
  type Header,
  joinFrames,
  KIB,
  type LogRecord,
  MIB,
  NOTE,
  type OpeningNote,
  STREAMS,
  type Stream,
} from "@statekeel/schemas";
import { adoptIfInherited } from "../../store/adoption.ts";
import type { Caller } from "../../store/caller.ts";
import { ALWAYS_LOCKED } from "../../store/import-lock.ts";
import type { PartitionReader } from "../../store/partition-reader.ts";
import { isLayered, wholeRecord } from "../../store/payloads.ts";
import type { Store } from "../../store/store.ts";

/** What the partitions of one export hold in memory between them. */
const WINDOW_BYTES = 3 * MIB;
const FETCH_BYTES_MIN = 64 * KIB;
const SEND_BYTES = 256 * KIB;

interface Encoded {
  record: LogRecord;
  bytes: Buffer;
}

export interface ExportRequest extends Coverage {
  /** For a replay: leave out what was written later, but no purge. Its payloads stay as the log has them. */
  untilMs: number | undefined;
  /** Only tasks and calls. */
  chains: boolean;
}

/**
 * One partition's records that are not purged, up to a cut between two appends.
 *
 * A record is left out if a view says that it is purged, and that purge may have come after the export
 * began. So the cut moves on to take in every purge that a view has shown, and the receiver drops
 * what those took among the records that it already has.
 */
class Cut {
  records: Encoded[] = [];
  at = 0;
  #offset = 0;
  #target: number;
  #ahead: Promise<Encoded[]> | undefined;

  constructor(
    readonly reader: PartitionReader,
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
      if (!this.#ahead && this.#offset >= this.#target) return false;
      this.records = await (this.#ahead ?? this.#read());
      this.#ahead = this.#offset < this.#target ? handled(this.#read()) : undefined;
    } while (this.records.length === 0);
    this.at = 0;
    return true;
  }

  async #read(): Promise<Encoded[]> {
    const from = this.#offset;
    const { records, entries, next, compacted } = await this.reader.fetch(
      from,
      { bytes: this.bytes, waitMs: 0 },
      this.#target,
    );
    this.#offset = next;
    const wanted = records
      .map((record, at) => ({ record, bytes: entries[at]?.value as Buffer }))
      .filter(({ record }) => this.wanted(record, correctedTime(this.corrections, writtenAt(record))));
    // Asking for ever newer views would let a key that is rewritten all the time push the cut on for ever.
    if (from >= this.start && !compacted) return wanted;
    const { isPurged, lastPurgeAt } = await this.reader.purgeTest(wanted.map(({ record }) => record));
    this.#target = Math.max(this.#target, lastPurgeAt + 1);
    return wanted.filter(({ record }) => !isPurged(record));
  }

  /** A record's bytes with its payload whole. Undefined if it has been purged since it was read. */
  async whole(record: LogRecord): Promise<Buffer | undefined> {
    const shown = await wholeRecord(this.reader, record);
    if (shown) return encodeRecord(shown);
    this.#target = Math.max(this.#target, (await this.reader.purgeTest([])).lastPurgeAt + 1);
    return undefined;
  }

  get time(): number {
    return correctedTime(this.corrections, (this.records[this.at] as Encoded).record.header);
  }
}

/** A version that is stored again counts as written when it first was. */
function writtenAt(record: LogRecord): Pick<Header, "offset" | "time"> {
  return record.type === "Rebased" ? { offset: record.version, time: record.written } : record.header;
}

function selector(store: Store, selection: ExportRequest): (record: LogRecord, time: number) => boolean {
  const owners = new Set(namesIn(selection.principal).map((principal) => store.ids.ofPrincipal(principal)));
  return (record, time) => {
    const subject = subjectOf(record);
    if (!subject) return rulesOf(record).content === "structure";
    if (selection.untilMs === undefined ? !isChange(record) : time > selection.untilMs) return false;
    return subject.key === undefined
      ? coversAll(selection) || owners.has(subject.owner)
      : coversKey(selection, subject.key);
  };
}

const noteFrame = (note: OpeningNote | ClosingNote): Buffer =>
  joinFrames([[NOTE, Buffer.from(JSON.stringify(note))]]);

async function* merged(
  store: Store,
  opening: OpeningNote,
  cuts: Cut[],
  { untilMs, chains }: ExportRequest,
): AsyncGenerator<Buffer> {
  yield noteFrame(opening);
  try {
    const filled = await Promise.all(cuts.map((cut) => cut.refill()));
    const open = cuts.filter((_, at) => filled[at]);
    while (open.length > 0) {
      const frames: [number, Buffer][] = [];
      for (let size = 0; size < SEND_BYTES && open.length > 0; ) {
        const cut = open.reduce((earliest, other) => (other.time < earliest.time ? other : earliest));
        const { record, bytes: stored } = cut.records[cut.at++] as Encoded;
        const bytes = untilMs === undefined && !chains && isLayered(record) ? await cut.whole(record) : stored;
        if (bytes) frames.push([cut.reader.partitionId.index, bytes]);
        size += bytes?.length ?? 0;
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
export async function openCut(
  store: Store,
  selection: ExportRequest,
  caller: Caller,
): Promise<AsyncGenerator<Buffer>> {
  const { prefix, principal, chains } = selection;
  const holds = (stream: Stream): boolean =>
    stream === "envelopes"
      ? !chains && (prefix !== null || principal === null)
      : principal !== null || prefix === null;
  const readers = STREAMS.filter(holds).flatMap((stream) => store.partitions(stream).map(({ reader }) => reader));
  await Promise.all(namesIn(principal).map((name) => adoptIfInherited(store, "calls", name, caller)));
  const time = store.backends.views.now?.() ?? Date.now();
  const bytes = Math.max(FETCH_BYTES_MIN, Math.floor(WINDOW_BYTES / readers.length));
  const wanted = selector(store, selection);
  const cuts = await Promise.all(
    readers.map(
      async (reader) =>
        new Cut(reader, await reader.end(caller, ALWAYS_LOCKED), await reader.corrections(caller), bytes, wanted),
    ),
  );

  const { store: id, salt, partitions } = store.identity;
  const byPartition = <Value>(pick: (cut: Cut) => Value): Record<number, Value> =>
    Object.fromEntries(cuts.map((cut) => [cut.reader.partitionId.index, pick(cut)]));
  const [ends, corrections] = [byPartition((cut) => cut.start), byPartition((cut) => cut.corrections)];
  const { latestOnlyKinds } = store.policy;
  return merged(store, { store: id, salt, partitions, time, ends, corrections, latestOnlyKinds }, cuts, selection);
}
