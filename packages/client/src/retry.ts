import type { OperationName } from "./operations.ts";
import { OPERATIONS } from "./operations.ts";

interface Write {
  op?: string;
  key?: string;
  if_revision?: string;
  ops?: Write[];
  call?: { request_id?: string };
}

const isSafeOp = ({ op, if_revision }: Write): boolean => op !== "delete" || if_revision !== undefined;

/** Whether a request may be sent again when its outcome is unknown. */
export function isSafeToRepeat(name: OperationName, input: Write): boolean {
  const { ops } = input;
  if (ops) {
    // Of two writes to one key, the first would meet the second on its next try.
    const keys = ops.map(({ key }) => key);
    const alone = ({ op, key }: Write): boolean => op === "get" || keys.indexOf(key) === keys.lastIndexOf(key);
    return ops.every((op) => isSafeOp(op) && alone(op));
  }
  if (name === "calls.record") return !!input.call?.request_id;
  return (
    name === "state.put" ||
    name === "calls.append" ||
    input.if_revision !== undefined ||
    OPERATIONS[name].right === "read"
  );
}

/** Random, so that a fleet does not come back all at once. */
export function pauseMsAfter(failures: number, baseMs: number, maxMs: number): number {
  return Math.min(maxMs, baseMs * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
}
