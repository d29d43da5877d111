import { hash } from "node:crypto";
import type { Call, TaskEvent } from "@statekeel/schemas";

/** busbar's digests: SHA-256 in lowercase hex. None of them covers `request_id`. */

type Field = string | bigint;

/** Strings go behind an 8-byte length. Big-endian integers get a length too, and little-endian ones do not. */
function framed(lead: string, fields: readonly Field[], order: "BE" | "LE"): string {
  const size = fields.reduce(
    (sum, field) => sum + 16 + (typeof field === "string" ? 3 * field.length : 0),
    lead.length,
  );
  const bytes = Buffer.allocUnsafe(size);
  let at = bytes.write(lead);
  const integer = (value: bigint): void => {
    at = order === "BE" ? bytes.writeBigUInt64BE(value, at) : bytes.writeBigUInt64LE(value, at);
  };
  for (const field of fields) {
    if (typeof field === "string") {
      const length = bytes.write(field, at + 8);
      integer(BigInt(length));
      at += length;
    } else {
      if (order === "BE") integer(8n);
      integer(field);
    }
  }
  return hash("sha256", bytes.subarray(0, at));
}

export function callDigest(call: Omit<Call, "hash" | "request_id">): string {
  const { prev_hash, principal, seq, ts, server, tool, outcome, reason, tool_digest, pin_generation } = call;
  return framed(
    "",
    [prev_hash, principal, seq, ts, server, tool, outcome, reason, tool_digest, pin_generation],
    "BE",
  );
}

/** Undefined for a version that we do not know, which no hash can match. */
export function eventDigest(event: Omit<TaskEvent, "hash" | "request_id">): string | undefined {
  const { prev_hash, task_id, seq, ts, kind, context_id, principal, agent_id, state, digest_version } = event;
  const fields = [prev_hash, task_id, seq, ts, kind, context_id, principal, agent_id, state];
  if (!digest_version || digest_version === 1n) return hash("sha256", fields.join("|"));
  return digest_version === 2n ? framed("busbar.a2a.taskchain.v2\0", fields, "LE") : undefined;
}
