import { applyPatch, type Patched, type PatchOperation, type PatchWork } from "@statekeel/schemas";
import type { Outcome } from "../core/decision.ts";

/** What a patch makes of some JSON, or the outcome that refuses it. `index` is its place in its command. */
export function patched(
  json: Buffer | undefined,
  patch: readonly PatchOperation[],
  bytesMax: number,
  work: PatchWork,
  stored: Pick<Outcome & { kind: "conflict" }, "index" | "latest" | "revision">,
): Patched | Outcome {
  if (!json) return { kind: "lost" };
  const result = applyPatch(json, patch, bytesMax, work);
  if (!("fault" in result)) return result;
  const { fault, detail } = result;
  return fault === "conflict"
    ? { kind: "conflict", cause: "patch", detail, ...stored }
    : { kind: "invalid", code: fault, detail, index: stored.index };
}
