import type { ImportJob } from "@statekeel/schemas";
import { Problem } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";

export const importUnderWay = (): Problem =>
  new Problem(
    "unavailable",
    "An import that covers this is under way, and nothing was done. Try again when it has ended. If it was interrupted, run it again.",
  );

/** Call it after a read. What an import covers is neither absent nor present until the import ends. */
export function checkFence({ importing }: Caller, covers: (job: ImportJob) => boolean): void {
  if (importing && covers(importing)) throw importUnderWay();
}
