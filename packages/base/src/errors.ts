/**
 * A fault that waiting will not cure. Its message names the cause and the cure, for an operator.
 * Every other error from a back end is taken as passing, and the work is tried again.
 */
export class FatalError extends Error {
  override readonly name = "FatalError";
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** For a value that an invariant says is there. */
export function present<T>(value: T | null | undefined, what: string): T {
  if (value === null || value === undefined) throw new Error(`bug: ${what} is missing`);
  return value;
}

/** Whether TLS failed over a certificate, ours or theirs. */
export function isCertificateFault(error: unknown): boolean {
  return /certificate|altnames/i.test(messageOf(error));
}
