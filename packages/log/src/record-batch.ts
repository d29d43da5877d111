import { crc32c } from "@node-rs/crc32";
import { FatalError } from "@statekeel/base";
import type { Entry, StoredEntry } from "./port.ts";

/**
 * Kafka's record batch, version 2, which the embedded log stores as well. kafkajs has its own codec,
 * but its encoder takes seven times the CPU, and its decoder hides where an emptied batch ends.
 */
const LENGTH_AT = 8;
const MAGIC_AT = 16;
const CRC_AT = 17;
const ATTRIBUTES_AT = 21;
const LAST_DELTA_AT = 23;
const TIMESTAMPS_AT = 27;
const PRODUCER_AT = 43;
const COUNT_AT = 57;
const HEADER_BYTES = 61;
/** Compression, transactions and control records: none of them is ours. */
const FOREIGN_ATTRIBUTES = 0x37;

const zigzag = (value: number): number => (value << 1) ^ (value >> 31);
const varintBytes = (value: number): number => Math.max(1, Math.ceil((32 - Math.clz32(zigzag(value))) / 7));

function bodyBytes({ key, value }: Entry, delta: number): number {
  const valueBytes = value ? varintBytes(value.length) + value.length : 1;
  return 3 + varintBytes(delta) + varintBytes(key.length) + key.length + valueBytes;
}

function writeVarint(bytes: Buffer, start: number, value: number): number {
  let at = start;
  let rest = zigzag(value);
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = (rest & 0x7f) | 0x80;
  bytes[at] = rest;
  return at + 1;
}

export interface BatchLayout {
  /** Bytes to leave free in front of the batch. */
  headroom?: number;
  base?: number;
  /** Kafka rolls and compacts segments by it, and refuses one that is far ahead of its own clock. */
  timeMs?: number | undefined;
  /** For a batch that has lost entries: the offsets of those that remain, and the one after its last. */
  sparse?: { offsets: readonly number[]; next: number };
}

export function encodeBatch(
  entries: readonly Entry[],
  { headroom = 0, base = 0, timeMs = Date.now(), sparse }: BatchLayout,
): Buffer {
  const deltaOf = (index: number): number => (sparse ? (sparse.offsets[index] as number) - base : index);
  const sizes = entries.map((entry, index) => bodyBytes(entry, deltaOf(index)));
  const whole = Buffer.allocUnsafe(
    sizes.reduce((sum, size) => sum + varintBytes(size) + size, headroom + HEADER_BYTES),
  );
  const batch = whole.subarray(headroom);

  let at = HEADER_BYTES;
  for (const [index, { key, value }] of entries.entries()) {
    at = writeVarint(batch, at, sizes[index] as number);
    at = batch.writeUInt16BE(0, at); // attributes and timestamp delta
    at = writeVarint(batch, at, deltaOf(index));
    at = writeVarint(batch, at, key.length);
    batch.set(key, at);
    at = writeVarint(batch, at + key.length, value ? value.length : -1);
    if (value) batch.set(value, at);
    at = batch.writeUInt8(0, at + (value?.length ?? 0)); // headers
  }

  const now = BigInt(timeMs);
  batch.writeBigInt64BE(BigInt(base), 0);
  batch.writeInt32BE(batch.length - LENGTH_AT - 4, LENGTH_AT);
  batch.writeInt32BE(-1, LENGTH_AT + 4); // leader epoch
  batch[MAGIC_AT] = 2;
  batch.writeInt16BE(0, ATTRIBUTES_AT);
  batch.writeInt32BE((sparse ? sparse.next - base : entries.length) - 1, LAST_DELTA_AT);
  batch.writeBigInt64BE(now, TIMESTAMPS_AT);
  batch.writeBigInt64BE(now, TIMESTAMPS_AT + 8);
  batch.fill(0xff, PRODUCER_AT, COUNT_AT); // no producer id, epoch or sequence
  batch.writeInt32BE(entries.length, COUNT_AT);
  batch.writeUInt32BE(crc32c(batch.subarray(ATTRIBUTES_AT)), CRC_AT);
  return whole;
}

/** Reads the whole batches in `bytes`, and ignores a partial one at the end, as a fetch may have. */
export function decodeBatches(bytes: Buffer, from: number): { entries: StoredEntry[]; next: number } {
  const entries: StoredEntry[] = [];
  let next = from;
  let at = 0;

  const varint = (): number => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = bytes[at++] as number;
      value |= (byte & 0x7f) << shift;
      if (!(byte & 0x80)) return (value >>> 1) ^ -(value & 1);
    }
  };
  const field = (): Buffer | null => {
    const length = varint();
    if (length < 0) return null;
    at += length;
    return bytes.subarray(at - length, at);
  };

  for (let start = 0; start + HEADER_BYTES <= bytes.length; ) {
    const end = start + LENGTH_AT + 4 + bytes.readUInt32BE(start + LENGTH_AT);
    if (end > bytes.length) break;
    const base = Number(bytes.readBigInt64BE(start));
    checkBatch(bytes.subarray(start, end), base);
    at = start + HEADER_BYTES;
    while (at < end) {
      const length = varint();
      const recordEnd = at + length;
      at++; // attributes
      varint(); // timestamp delta
      const offset = base + varint();
      if (offset >= from) entries.push({ offset, key: field() ?? Buffer.alloc(0), value: field() });
      at = recordEnd;
    }
    next = Math.max(next, base + bytes.readInt32BE(start + LAST_DELTA_AT) + 1);
    start = end;
  }
  return { entries, next };
}

function checkBatch(batch: Buffer, base: number): void {
  if (batch[MAGIC_AT] !== 2 || batch.readUInt32BE(CRC_AT) !== crc32c(batch.subarray(ATTRIBUTES_AT))) {
    throw new FatalError(
      `The log is damaged at offset ${base}: a checksum is wrong. Restore it from a sound copy.`,
    );
  }
  if (batch.readInt16BE(ATTRIBUTES_AT) & FOREIGN_ATTRIBUTES) {
    throw new FatalError(
      `The records at offset ${base} are compressed or transactional, so Statekeel did not write them. ` +
        "Let nothing else write to its topics.",
    );
  }
}
