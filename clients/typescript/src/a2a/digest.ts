import { hash } from "node:crypto";

export interface ChainedEvent {
  prev_hash: string;
  task_id: string;
  seq: number;
  ts: number;
  kind: string;
  context_id: string;
  principal: string;
  agent_id: string;
  state: string;
}

const LEAD = "busbar.a2a.taskchain.v2\0";

/** Version 2, because in version 1 a `|` in a field lets two events share a digest. */
export function digestOf(event: ChainedEvent): string {
  const { prev_hash, task_id, seq, ts, kind, context_id, principal, agent_id, state } = event;
  const fields = [prev_hash, task_id, seq, ts, kind, context_id, principal, agent_id, state];
  const bytes = Buffer.allocUnsafe(LEAD.length + 8 * fields.length + 3 * fields.join("").length);
  let at = bytes.write(LEAD);
  for (const field of fields) {
    const length = typeof field === "string" ? bytes.write(field, at + 8) : 0;
    at = bytes.writeBigUInt64LE(BigInt(typeof field === "string" ? length : field), at) + length;
  }
  return hash("sha256", bytes.subarray(0, at));
}
