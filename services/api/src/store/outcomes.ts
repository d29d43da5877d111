import type { Outcome, StoreTime } from "@statekeel/machine";
import { Problem, type RawJson } from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import { importUnderWay } from "./import-lock.ts";
import { lostPayload } from "./payloads.ts";
import type { PartitionClient, Store } from "./store.ts";

/** Narrows an outcome whose refusals the operation has dealt with. */
export function expectOutcome<Kind extends Outcome["kind"]>(
  outcome: Outcome,
  kind: Kind,
): Outcome & { kind: Kind } {
  if (outcome.kind === kind) return outcome as Outcome & { kind: Kind };
  if (outcome.kind === "importing") throw importUnderWay();
  if (outcome.kind === "lost") throw lostPayload();
  if (outcome.kind === "invalid")
    throw new Problem(outcome.code, outcome.detail, { ok: false, code: outcome.code });
  if (outcome.kind === "overtaken") throw outcomeUnknown("a retry with its request_id has been stored");
  if (outcome.kind !== "too_large") throw new Error(`bug: a writer answered ${outcome.kind} where ${kind} was due`);
  throw new Problem(
    "too_large",
    `The log takes at most ${outcome.bytesMax} bytes in one write. Send less at a time.`,
  );
}

export function checkPayloadSize(store: Store, { bytes }: RawJson, field: string): void {
  const { envelopeBytesMax } = store.policy;
  if (bytes.length <= envelopeBytesMax) return;
  throw new Problem(
    "too_large",
    `"${field}" has ${bytes.length} bytes, and the limit is ${envelopeBytesMax}. Split it up.`,
  );
}

/** An API's own clock decides nothing. The time is the writer's, which checks its clock against the log and Redis. */
export async function timeIn({ dispatcher }: PartitionClient, caller: Caller): Promise<StoreTime> {
  return expectOutcome(await dispatcher.send({ type: "clock.read" }, caller), "time");
}

export const outcomeUnknown = (why: string): Problem =>
  new Problem(
    "outcome_unknown",
    `This repeat stored nothing, and its first attempt may or may not have been stored: ${why}. Read the record, and decide afresh.`,
  );
