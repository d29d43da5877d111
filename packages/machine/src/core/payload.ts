import { hash } from "node:crypto";
import { KIB, type Payload } from "@statekeel/schemas";

/** A view holds payloads up to this size. A larger one is read from the log, by its record's offset. */
const INLINE_BYTES_MAX = 16 * KIB;

/** What a row keeps of a payload: its bytes, or else its digest. */
export interface PayloadRef {
  size: number;
  digest: string;
  bytes: Buffer | null;
}

export const PAYLOAD_REF = { size: "long", digest: "string", bytes: ["null", "bytes"] };

export function payloadOf(bytes: Buffer): Payload {
  const digest = bytes.length > INLINE_BYTES_MAX ? hash("sha256", bytes, "base64url") : "";
  return { encoding: "identity", digest, bytes };
}

export function payloadRefOf({ digest, bytes }: Payload): PayloadRef {
  return { size: bytes.length, digest, bytes: digest ? null : bytes };
}

export function isSamePayload(held: PayloadRef | null, bytes: Buffer): boolean {
  if (held?.size !== bytes.length) return false;
  return held.bytes ? held.bytes.equals(bytes) : held.digest === hash("sha256", bytes, "base64url");
}
