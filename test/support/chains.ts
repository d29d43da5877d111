import { callDigest, eventDigest } from "@statekeel/machine";

const exact = (record) =>
  Object.fromEntries(
    Object.entries(record).map(([name, value]) => [name, typeof value === "number" ? BigInt(value) : value]),
  );

export const CALL = {
  ts: 0,
  server: "",
  tool: "",
  outcome: "",
  reason: "",
  tool_digest: "",
  pin_generation: 0,
  request_id: "",
  prev_hash: "",
  hash: "",
};
export const EVENT = {
  ts: 0,
  kind: "",
  context_id: "",
  principal: "",
  agent_id: "",
  state: "",
  request_id: "",
  prev_hash: "",
  hash: "",
};
export const TASK = {
  context_id: "",
  principal: "",
  direction: "",
  state: "",
  agent_id: "",
  artifact_cursor: 0,
  push_callback: "",
  created_at: 0,
  updated_at: 0,
};

export function digestOf(record): string {
  return "task_id" in record ? eventDigest(exact(record)) : callDigest(exact(record));
}

/** A sound chain of calls or events, with one record for each of `times`. */
export function chainOf(fields, times: number[]) {
  let prev_hash = "";
  return times.map((ts, index) => {
    const record = { ...("task_id" in fields ? EVENT : CALL), ...fields, seq: index + 1, ts, prev_hash };
    record.hash = prev_hash = digestOf(record);
    return record;
  });
}
