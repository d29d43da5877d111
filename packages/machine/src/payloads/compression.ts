import { constants, deflateRawSync, inflateRawSync } from "node:zlib";
import { FatalError } from "@statekeel/base";
import { BATCH_BYTES_MAX, KIB, type Payload } from "@statekeel/schemas";
import { compressSync, uncompressSync } from "lz4-napi";
import type { FreshPayload } from "../core/layer-place.ts";

type Compressed = Pick<Payload, "encoding" | "bytes">;

/** Below this, setting a compressor up costs more than the bytes that it saves. */
const COMPRESSED_BYTES_MIN = 384;
/**
 * Deflate halves prose and LZ4 takes a third off, but a writer does nothing else meanwhile. Deflate takes
 * tens of microseconds to start, and is then eight times as slow.
 */
const [DEFLATED_BYTES_MIN, DEFLATED_BYTES_MAX] = [4 * KIB, 32 * KIB];

/** `hard` spends more time, on the middling layers of a value that grows. */
export function compress(plain: Buffer, hard: boolean): Compressed {
  if (plain.length < COMPRESSED_BYTES_MIN) return { encoding: "identity", bytes: plain };
  const encoding =
    hard && plain.length >= DEFLATED_BYTES_MIN && plain.length <= DEFLATED_BYTES_MAX ? "deflate" : "lz4";
  // zlib clears its tables for each call, so they are no larger than the input needs.
  const windowBits = Math.min(constants.Z_MAX_WINDOWBITS, 33 - Math.clz32(plain.length));
  const bytes =
    encoding === "lz4"
      ? compressSync(plain)
      : deflateRawSync(plain, { level: 1, windowBits, memLevel: windowBits - 7, chunkSize: plain.length });
  return bytes.length < plain.length ? { encoding, bytes } : { encoding: "identity", bytes: plain };
}

/** A layer's bytes, as they were before they were compressed. */
export function plainOf({ encoding, bytes, size, plain }: FreshPayload): Buffer {
  if (plain || encoding === "identity") return plain ?? bytes;
  // No layer is larger than its version.
  const bytesMax = Math.min(size, BATCH_BYTES_MAX);
  if (encoding === "deflate")
    return Buffer.from(inflateRawSync(bytes, { maxOutputLength: bytesMax, chunkSize: DEFLATED_BYTES_MAX }));
  if (bytes.readUInt32LE() > bytesMax) throw new FatalError("A stored payload is larger than it says.");
  return uncompressSync(bytes);
}
