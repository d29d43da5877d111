import { randomBytes } from "node:crypto";
import { messageOf, Refusal } from "@statekeel/base";
import { decodeRecord, encodeRecord, type LogRecord, MIB } from "@statekeel/schemas";
import type { Entry, Partition, ReadOptions, StoredEntry } from "./port.ts";

/**
 * The expected-offset rule. Each record states the offset at which its writer expects it, and counts
 * only if it sits there. So of two writers that decided from the same end, exactly one wins.
 */

const NONCE_BYTES = 10;
const OFFSET_BYTES = 6;

/**
 * Makes the entries of one run of appends, which must never try an offset twice. Their keys are then
 * unique, and compaction cannot take a void record for a newer copy of a valid one.
 */
export class EntryMaker {
  readonly #nonce = randomBytes(NONCE_BYTES);

  key(offset: number): Buffer {
    const key = Buffer.allocUnsafe(NONCE_BYTES + OFFSET_BYTES);
    key.set(this.#nonce);
    key.writeUIntBE(offset, NONCE_BYTES, OFFSET_BYTES);
    return key;
  }

  entry(record: LogRecord): Entry {
    return { key: this.key(record.head.offset), value: encodeRecord(record) };
  }
}

/** The record in an entry, or null for a void one or a tombstone. Anything else stops the partition. */
export function recordIn(partition: Partition, { offset, value }: StoredEntry): LogRecord | null {
  if (value === null) return null;
  let record: LogRecord;
  try {
    record = decodeRecord(value);
  } catch (error) {
    throw new Refusal(
      `The record at offset ${offset} of ${partition.shard.name} cannot be read: ${messageOf(error)}. ` +
        "If a newer Statekeel wrote it, upgrade this one. Let nothing else write to its topics.",
    );
  }
  if (offset < record.head.offset) {
    throw new Refusal(
      `The record at offset ${offset} of ${partition.shard.name} was written at ${record.head.offset}, so the log ` +
        "was truncated, or is a renumbered copy. Use the original log, or a copy that keeps its offsets.",
    );
  }
  return offset === record.head.offset ? record : null;
}

export interface RecordChunk {
  records: LogRecord[];
  next: number;
  end: number;
  /** Whether compaction has taken any offset before `next`. */
  gaps: boolean;
}

export async function readRecords(partition: Partition, from: number, options: ReadOptions): Promise<RecordChunk> {
  const { entries, next, end } = await partition.read(from, options);
  const records: LogRecord[] = [];
  for (const entry of entries) {
    const record = recordIn(partition, entry);
    if (record) records.push(record);
  }
  return { records, next, end, gaps: entries.length < next - from };
}

/** The valid record at exactly this offset, if the log has one. */
export async function recordAt(partition: Partition, offset: number): Promise<LogRecord | null> {
  const [entry] = (await partition.read(offset, { bytes: 1 })).entries;
  return entry?.offset === offset ? recordIn(partition, entry) : null;
}

/** The entries from `from` up to `to`, a chunk at a time. */
export async function* entriesBetween(
  partition: Partition,
  from: number,
  to: number,
): AsyncGenerator<StoredEntry[]> {
  for (let at = from; at < to; ) {
    const { entries, next } = await partition.read(at, { bytes: MIB });
    if (next === at) throw new Error(`${partition.shard.name} has nothing to read at offset ${at}, below ${to}`);
    yield entries.filter(({ offset }) => offset < to);
    at = next;
  }
}
