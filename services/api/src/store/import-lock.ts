import { type ImportJob, Problem } from "@statekeel/schemas";

/**
 * Whether an import under way covers what a read is about. What it covers is neither absent nor present
 * until it ends. Every read barrier takes one of these, so no operation can leave the question out.
 */
export type LockTest<Row = unknown> = (job: ImportJob, row: Row | null) => boolean;

/** For the store's own rows, and for reads that only prepare a write, which the writer checks. */
export const NEVER_LOCKED: LockTest = () => false;
export const ALWAYS_LOCKED: LockTest = () => true;

export const importUnderWay = (): Problem =>
  new Problem(
    "unavailable",
    "An import that covers this is under way, and nothing was done. Try again when it has ended. If it was interrupted, run it again.",
  );
