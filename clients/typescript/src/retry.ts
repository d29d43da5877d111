import { randomBytes } from "node:crypto";
import { OPERATIONS, type OperationName } from "./operations.ts";

const WRITES = new Set(
  (Object.keys(OPERATIONS) as OperationName[]).filter((name) =>
    OPERATIONS[name].fields.some((field) => field.name === "request_id"),
  ),
);

/** `setTimeout` fires at once for a longer delay. */
export const TIMER_MS_MAX = 2 ** 31 - 1;

const PROCESS_ID = randomBytes(12).toString("base64url");
let requestCount = 0;

interface Write {
  request_id?: string;
  ops?: Write[];
}

/** Gives a write the id that makes it safe to repeat, unless its caller has. */
export function withRequestId(name: OperationName, input: Write): object {
  if (!WRITES.has(name) || input.request_id) return input;
  // The ids of a commit's operations name the commit.
  if (name === "state.commit" && input.ops?.some?.((op) => op?.request_id)) return input;
  return { ...input, request_id: PROCESS_ID + (requestCount++).toString(36) };
}

/** The body of a repeat. Its age tells the store how far back to look for the first attempt. */
export function withAge(name: OperationName, body: string, ageMs: number): string {
  return WRITES.has(name) ? `${body.slice(0, -1)},"request_age_ms":${Math.ceil(ageMs)}}` : body;
}

/** A purge that is sent again would also take what was stored meanwhile. */
export function isSafeToRepeat(name: OperationName): boolean {
  return OPERATIONS[name].right !== "admin";
}

/** Exponential backoff with jitter, so that a fleet does not come back all at once. */
export function backoffMs(failures: number, baseMs: number, maxMs: number): number {
  return Math.min(maxMs, baseMs * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
}
