import type { Result, Submission } from "@statekeel/cluster";
import type { TraceSpan } from "@statekeel/telemetry";

/** A command that waits for its answer. */
export interface PendingCommand {
  submission: Submission;
  traceSpan: TraceSpan | undefined;
  /** Only the first call counts. */
  finish(result: Result): void;
}
