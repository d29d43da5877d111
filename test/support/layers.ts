import { inflateRawSync } from "node:zlib";
import { RECORD_TYPES, singleObjectHeader } from "@statekeel/schemas";
import { uncompressSync } from "lz4-napi";

/** Reads stored payloads from the description of their format. Of the product it uses only the Avro schemas. */

export const payloadOf = (record) => record.payload ?? record.document;

export function uncompressed({ encoding, bytes }): Buffer {
  return { identity: Buffer.from, deflate: inflateRawSync, lz4: uncompressSync }[encoding](bytes);
}

function applyDelta(base: Buffer, delta: Buffer): Buffer {
  const pieces = [];
  let at = 0;
  const varint = (): number => (delta[at] < 128 ? delta[at++] : delta[at++] - 128 + 128 * varint());
  while (at < delta.length) {
    const head = varint();
    const [source, from] = head % 2 ? [base, varint()] : [delta, at];
    pieces.push(source.subarray(from, from + (head >> 1)));
    if (source === delta) at += head >> 1;
  }
  return Buffer.concat(pieces);
}

/** Gives the function that makes the payload of one of these records whole. That is undefined if a base is missing. */
export function assemblerOf(records): (record) => Buffer | undefined {
  const versionOf = (record) => record.version ?? record.header.offset;
  const versions = new Map();
  const wholes = new Map();
  for (const record of records.filter(payloadOf)) {
    const name = `${record.id} ${versionOf(record)}`;
    if (record.type === "Rebased" || !versions.has(name)) versions.set(name, record);
  }
  const wholeAt = (id: string, version: number): Buffer | undefined => {
    const record = versions.get(`${id} ${version}`);
    if (!record || wholes.has(record)) return wholes.get(record);
    const payload = payloadOf(record);
    const [distance] = payload.bases;
    const base = distance && wholeAt(id, version - distance);
    wholes.set(record, distance ? base && applyDelta(base, uncompressed(payload)) : uncompressed(payload));
    return wholes.get(record);
  };
  return (record) => wholeAt(record.id, versionOf(record));
}

/** Every record with a payload that is anywhere in the bytes of some files, be it void or in a free page. */
export function layeredRecordsIn(files: Buffer) {
  const records = [];
  for (const type of ["StateVersion", "Rebased", "TaskVersion"]) {
    const header = singleObjectHeader(RECORD_TYPES[type]);
    for (let at = files.indexOf(header); at >= 0; at = files.indexOf(header, at + 1)) {
      try {
        const record = { type, ...RECORD_TYPES[type].decode(files, at + header.length).value };
        records.push({ ...record, layer: uncompressed(payloadOf(record)) });
      } catch {
        // It has no payload, or is partly overwritten.
      }
    }
  }
  return records;
}

/** The files, and behind them what they hide from a search: layers that are compressed, and what deltas make. */
export function laidOpen(files: Buffer): Buffer {
  const records = layeredRecordsIn(files);
  const wholeOf = assemblerOf(records);
  const hidden = records.flatMap((record) => {
    const { encoding, bases } = payloadOf(record);
    return [encoding !== "identity" && record.layer, bases.length > 0 && wholeOf(record)];
  });
  return Buffer.concat([files, ...hidden.filter(Boolean)]);
}

/** How a record stores its payload, for a test to tell that it has met each way. */
export function formOf(record): string | undefined {
  const { encoding, bases, size } = payloadOf(record) ?? {};
  if (!encoding) return undefined;
  if (record.type === "Rebased") return "a rebased version";
  if (bases.length === 0) return `a whole version in ${encoding}`;
  return `a ${size <= 1536 ? "small" : "large"} ${record.type === "TaskVersion" ? "task" : "key"} as a delta`;
}
