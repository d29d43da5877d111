import type { Correction } from "../records.ts";

/**
 * What `GET /v1/export` sends to the commands: records as the log has them. A frame is its body's length in four
 * bytes, its partition's index in two, and the body. The first and the last are notes, in JSON.
 */

export const FRAME_PREFIX_BYTES = 6;
export const NOTE = 0xffff;

export interface OpeningNote {
  store: string;
  salt: string;
  partitions: number;
  time: number;
  /** Each partition's end when the export began. A purge from there on may have taken records that were already sent. */
  ends: Record<number, number>;
  /** By partition index, for the times of its records. */
  corrections: Record<number, Correction[]>;
  /** The kinds of key that hold credentials. */
  latestOnlyKinds: readonly string[];
}

export type ClosingNote = { ok: true } | { ok: false; detail: string };

export function joinFrames(frames: readonly (readonly [partitionIndex: number, body: Buffer])[]): Buffer {
  const bytes = Buffer.allocUnsafe(frames.reduce((sum, [, body]) => sum + FRAME_PREFIX_BYTES + body.length, 0));
  let at = 0;
  for (const [partitionIndex, body] of frames) {
    at = bytes.writeUInt16BE(partitionIndex, bytes.writeUInt32BE(body.length, at));
    bytes.set(body, at);
    at += body.length;
  }
  return bytes;
}
