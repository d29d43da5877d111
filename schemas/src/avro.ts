import avro from "avsc";

export type AvroType = avro.Type;

/** avsc copies a long out at once, so one buffer serves all. */
const scratch = Buffer.alloc(8);
const scratchView = new DataView(scratch.buffer);

/** Users' integers reach 2^63-1, where avsc's own `long` has long since lost digits. */
const bigintLong = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer): bigint => bytes.readBigInt64LE(),
  toBuffer: (value: bigint): Buffer => {
    scratchView.setBigInt64(0, value, true);
    return scratch;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown): boolean => typeof value === "bigint",
  compare: (a: bigint, b: bigint): number => Number(a > b) - Number(a < b),
});

/** The schema of a `long` that JavaScript sees as a `bigint`. */
export const BIGINT = { type: "long", bigint: true } as const;

/** Returns a compiler of schemas that may refer to the named types in `shared` and in each other. */
export function avroCompiler(shared: readonly object[]): (schema: object | string) => AvroType {
  const options = {
    registry: {},
    omitRecordMethods: true,
    typeHook: (schema: unknown): AvroType | undefined =>
      (schema as { bigint?: boolean }).bigint ? bigintLong : undefined,
  };
  const compile = (schema: object | string): AvroType => avro.Type.forSchema(schema as avro.Schema, options);
  shared.forEach(compile);
  return compile;
}

const SLAB_BYTES = 256 * 1024;
let slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
let slabUsed = 0;

/**
 * Encodes `value` behind `prefix`, in one pass where `toBuffer` takes two. Small results share
 * memory with their neighbours, so they are for sending, not for keeping.
 */
export function encodeAvro(type: AvroType, value: unknown, prefix?: Buffer): Buffer {
  const prefixBytes = prefix?.length ?? 0;
  let start = slabUsed;
  let end = type.encode(value, slab, start + prefixBytes);
  if (end < 0) {
    const size = slab.length - end - start;
    slab = Buffer.allocUnsafeSlow(size + SLAB_BYTES);
    start = 0;
    end = type.encode(value, slab, prefixBytes);
  }
  if (prefix) slab.set(prefix, start);
  slabUsed = end;
  return slab.subarray(start, end);
}

const CRC64_EMPTY = 0xc15d213aa4d7a795n;

/** The ten bytes that open a single-object encoding: a marker and the schema's CRC-64-AVRO. */
export function singleObjectHeader(type: AvroType): Buffer {
  let crc = CRC64_EMPTY;
  for (const byte of Buffer.from(JSON.stringify(type.schema()))) {
    crc ^= BigInt(byte);
    for (let bit = 0; bit < 8; bit++) crc = (crc >> 1n) ^ (crc & 1n ? CRC64_EMPTY : 0n);
  }
  const header = Buffer.from([0xc3, 0x01, 0, 0, 0, 0, 0, 0, 0, 0]);
  header.writeBigUInt64LE(crc, 2);
  return header;
}
