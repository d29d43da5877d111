import { PROBLEM_CODES, type ProblemCode } from "./operations.ts";

/** The API's codes, and two of our own for a request that got no answer from it. */
export type ErrorCode = ProblemCode | "timeout" | "network";

/** Any failure but a conflict, which is a value, and an abort, which throws its signal's reason. */
export class StatekeelError extends Error {
  override readonly name = "StatekeelError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    /** The HTTP status, if there was an answer. */
    readonly status?: number,
  ) {
    super(message);
  }

  /** Whether the same request may succeed later. A write that failed this way may or may not have been stored. */
  get retryable(): boolean {
    return ["unavailable", "overloaded", "timeout", "network"].includes(this.code);
  }
}

export function parseProblem(body: string): { code: ProblemCode; detail: string } | undefined {
  try {
    const problem = JSON.parse(body);
    return PROBLEM_CODES.includes(problem.code) && typeof problem.detail === "string" ? problem : undefined;
  } catch {
    return undefined;
  }
}

/** An answer that is no problem document comes from something in between, and says nothing about the data. */
export function errorOf(status: number, body: string): StatekeelError {
  const problem = parseProblem(body);
  if (problem) return new StatekeelError(problem.code, problem.detail, status);
  const code =
    status === 429 ? "overloaded" : status === 413 ? "too_large" : status >= 500 ? "unavailable" : "unknown_route";
  return new StatekeelError(
    code,
    `Something other than Statekeel answered, with status ${status}. Check the URL and any proxy.`,
    status,
  );
}
