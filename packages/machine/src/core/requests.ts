import { hash } from "node:crypto";
import type { Header } from "@statekeel/schemas";

/**
 * The recent requests of a key, a task or an event: the last 16 of its writes that had a request id, oldest first. Each is a
 * digest and enough to give its answer again. They are packed, because every write copies
 * them and no read needs them. Records carry this layout, so it is part of the stored format.
 */

export const REQUESTS_KEPT = 16;
export const NO_REQUESTS: Buffer = Buffer.alloc(0);

const [OFFSET_AT, EPOCH_AT, SECOND_AT, SEQ_AT, ENTRY_BYTES] = [9, 15, 18, 23, 31];

export interface PastRequest extends Pick<Header, "offset" | "epoch" | "time"> {
  seq: bigint;
}

/** `shape` tells different operations apart, so that one id may serve a put and then a delete. */
export function requestDigest(shape: string, requestId: string): string {
  return hash("sha256", `${shape}\n${requestId}`, "base64url").slice(0, (OFFSET_AT * 4) / 3);
}

export function withRequest(
  requests: Buffer,
  digest: string,
  { offset, epoch, time }: Omit<PastRequest, "seq">,
  seq = 0n,
): Buffer {
  if (!digest) return requests;
  const at = Math.min(requests.length, (REQUESTS_KEPT - 1) * ENTRY_BYTES);
  const packed = Buffer.allocUnsafe(at + ENTRY_BYTES);
  requests.copy(packed, 0, requests.length - at);
  packed.write(digest, at, "base64url");
  packed.writeUIntBE(offset, at + OFFSET_AT, EPOCH_AT - OFFSET_AT);
  packed.writeUIntBE(epoch, at + EPOCH_AT, SECOND_AT - EPOCH_AT);
  packed.writeUIntBE(Math.ceil(time / 1000), at + SECOND_AT, SEQ_AT - SECOND_AT);
  packed.writeBigInt64BE(seq, at + SEQ_AT);
  return packed;
}

function entryAt(requests: Buffer, at: number): PastRequest {
  return {
    offset: requests.readUIntBE(at + OFFSET_AT, EPOCH_AT - OFFSET_AT),
    epoch: requests.readUIntBE(at + EPOCH_AT, SECOND_AT - EPOCH_AT),
    time: 1000 * requests.readUIntBE(at + SECOND_AT, SEQ_AT - SECOND_AT),
    seq: requests.readBigInt64BE(at + SEQ_AT),
  };
}

export function findRequest(requests: Buffer | undefined, digest: string): PastRequest | undefined {
  if (!digest || !requests?.length) return undefined;
  const at = requests.indexOf(digest, 0, "base64url");
  return at >= 0 && at % ENTRY_BYTES === 0 ? entryAt(requests, at) : undefined;
}

/** The oldest request that is remembered, if older ones may have been forgotten. */
export function horizonOf(requests: Buffer | undefined): PastRequest | undefined {
  return requests?.length === REQUESTS_KEPT * ENTRY_BYTES ? entryAt(requests, 0) : undefined;
}

/** Drops the requests whose records lie below `floor`. */
export function trimRequests(requests: Buffer, floor: number): Buffer {
  let at = 0;
  while (at < requests.length && entryAt(requests, at).offset < floor) at += ENTRY_BYTES;
  return requests.subarray(at);
}
