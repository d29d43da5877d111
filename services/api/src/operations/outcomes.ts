import { Problem, type RawJson } from "@statekeel/schemas";
import type { Outcome } from "@statekeel/writer";
import { importUnderWay } from "../archive/fence.ts";
import type { Store } from "../store/store.ts";

/** Narrows an outcome whose refusals the operation has dealt with. */
export function expectOutcome<Kind extends Outcome["kind"]>(
  outcome: Outcome,
  kind: Kind,
): Outcome & { kind: Kind } {
  if (outcome.kind === kind) return outcome as Outcome & { kind: Kind };
  if (outcome.kind === "importing") throw importUnderWay();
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
