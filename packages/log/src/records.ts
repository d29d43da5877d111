import { FatalError, handled, messageOf, NODE_RUNTIME, type Runtime } from "@statekeel/base";
import { decodeRecord, encodeRecord, FORMAT_VERSION, type LogRecord, MIB, tooOld } from "@statekeel/schemas";
import type { Entry, FetchResult, Partition, ReadOptions, StoredEntry } from "./port.ts";

/**
 * The expected-offset rule. Each record states the offset at which its writer expects it, and counts
 * only if it sits there. So of two writers that decided from the same end, exactly one wins.
 */

/** Keys clash only if two writers try one offset with the same nonce. */
const NONCE_BYTES = 6;

/**
 * Makes the entries of one run of appends, which must never try an offset twice. Their keys are then
 * unique, and compaction cannot take a void record for a newer copy of a valid one.
 */
export class EntryEncoder {
  readonly #nonce: Buffer;

  constructor(runtime: Runtime = NODE_RUNTIME) {
    this.#nonce = runtime.randomBytes(NONCE_BYTES);
  }

  key(offset: number): Buffer {
    const offsetBytes = offset < 2 ** 24 ? 3 : 6;
    const key = Buffer.allocUnsafe(NONCE_BYTES + offsetBytes);
    key.set(this.#nonce);
    key.writeUIntBE(offset, NONCE_BYTES, offsetBytes);
    return key;
  }

  entry(record: LogRecord): Entry {
    return { key: this.key(record.header.offset), value: encodeRecord(record) };
  }
}

/** The record in an entry, or null for a void one or a deletion marker. Anything else stops the partition. */
export function recordIn(partition: Partition, { offset, value }: StoredEntry): LogRecord | null {
  if (value === null) return null;
  let record: LogRecord;
  try {
    record = decodeRecord(value);
  } catch (error) {
    throw new FatalError(
      `The record at offset ${offset} of ${partition.id.name} cannot be read: ${messageOf(error)}. ` +
        "If a newer Statekeel wrote it, upgrade this one. Let nothing else write to its topics.",
    );
  }
  if (offset < record.header.offset) {
    throw new FatalError(
      `The record at offset ${offset} of ${partition.id.name} was written at ${record.header.offset}, so the log ` +
        "was truncated, or is a renumbered copy. Use the original log, or a copy that keeps its offsets.",
    );
  }
  if (offset !== record.header.offset) return null;
  if (record.type === "FormatRaised" && record.format > FORMAT_VERSION) throw tooOld(record);
  return record;
}

export interface FetchedRecords extends FetchResult {
  /** The valid records, which `entries` then match one for one. */
  records: LogRecord[];
  /** Whether compaction has taken any offset before `next`. */
  compacted: boolean;
}

function recordsOf(partition: Partition, from: number, { entries: all, next, end }: FetchResult): FetchedRecords {
  const [records, entries]: [LogRecord[], StoredEntry[]] = [[], []];
  for (const entry of all) {
    const record = recordIn(partition, entry);
    if (!record) continue;
    records.push(record);
    entries.push(entry);
  }
  return { records, entries, next, end, compacted: all.length < next - from };
}

export async function readRecords(
  partition: Partition,
  from: number,
  options: ReadOptions,
): Promise<FetchedRecords> {
  return recordsOf(partition, from, await partition.read(from, options));
}

/** Reads by offset have connections of their own, so that no sweep or export holds them up. */
const RECORD_LANES = ["record 0", "record 1", "record 2"];
let recordReads = 0;

/** The valid record at exactly this offset, if the log has one. */
export async function recordAt(partition: Partition, offset: number): Promise<LogRecord | null> {
  const [entry] = (
    await partition.read(offset, { bytes: 1, lane: RECORD_LANES[recordReads++ % RECORD_LANES.length] })
  ).entries;
  return entry?.offset === offset ? recordIn(partition, entry) : null;
}

/** The entries from `from` up to `to`, a fetch at a time. The next is fetched while the caller works on this one. */
export async function* entriesBetween(partition: Partition, from: number, to: number): AsyncGenerator<FetchResult> {
  const fetch = (at: number): Promise<FetchResult> | undefined =>
    at < to ? handled(partition.read(at, { bytes: MIB })) : undefined;
  for (let at = from, fetching = fetch(at); fetching; ) {
    const { entries, next, end } = await fetching;
    if (next === at) throw new Error(`${partition.id.name} has nothing to read at offset ${at}, below ${to}`);
    at = Math.min(next, to);
    fetching = fetch(at);
    yield { entries: entries.filter(({ offset }) => offset < to), next: at, end };
  }
}

export async function* recordsBetween(
  partition: Partition,
  from: number,
  to: number,
): AsyncGenerator<FetchedRecords> {
  let at = from;
  for await (const fetched of entriesBetween(partition, from, to)) {
    yield recordsOf(partition, at, fetched);
    at = fetched.next;
  }
}
