import type { Correction } from "../records.ts";

/**
 * What `GET /v1/export` sends to the commands: records as the log has them. A frame is its body's length in four
 * bytes, its shard's index in two, and the body. The first and the last are notes, in JSON.
 */

export const FRAME_HEAD_BYTES = 6;
export const NOTE = 0xffff;

export interface OpeningNote {
  store: string;
  salt: string;
  partitions: number;
  time: number;
  /** Each shard's end when the export began. A purge from there on may have killed records that were already sent. */
  ends: Record<number, number>;
  /** By shard, for the times of its records. */
  corrections: Record<number, Correction[]>;
  /** The kinds of key that hold credentials. */
  latestOnlyKinds: readonly string[];
}

export type ClosingNote = { ok: true } | { ok: false; detail: string };

export function joinFrames(frames: readonly (readonly [shard: number, body: Buffer])[]): Buffer {
  const bytes = Buffer.allocUnsafe(frames.reduce((sum, [, body]) => sum + FRAME_HEAD_BYTES + body.length, 0));
  let at = 0;
  for (const [shard, body] of frames) {
    at = bytes.writeUInt16BE(shard, bytes.writeUInt32BE(body.length, at));
    bytes.set(body, at);
    at += body.length;
  }
  return bytes;
}
