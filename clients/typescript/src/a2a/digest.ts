import { hash } from "node:crypto";
import type { TaskEvent } from "../operations.ts";

/** The fields that an event's hash covers. */
export type ChainedEvent = Omit<TaskEvent, "request_id" | "hash" | "digest_version">;

const DOMAIN_TAG = "busbar.a2a.taskchain.v2\0";

/** Version 2, because in version 1 a `|` in a field lets two events share a digest. */
export function digestOf(event: ChainedEvent): string {
  const { prev_hash, task_id, seq, ts, kind, context_id, principal, agent_id, state } = event;
  const fields = [prev_hash, task_id, seq, ts, kind, context_id, principal, agent_id, state];
  const bytes = Buffer.allocUnsafe(DOMAIN_TAG.length + 8 * fields.length + 3 * fields.join("").length);
  let at = bytes.write(DOMAIN_TAG);
  for (const field of fields) {
    const length = typeof field === "string" ? bytes.write(field, at + 8) : 0;
    at = bytes.writeBigUInt64LE(BigInt(typeof field === "string" ? length : field), at) + length;
  }
  return hash("sha256", bytes.subarray(0, at));
}
