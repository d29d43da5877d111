export const PROBLEM_STATUS = {
  bad_request: 400,
  unknown_route: 400,
  unauthorized: 401,
  forbidden: 403,
  absent: 404,
  conflict: 409,
  fork: 409,
  purged: 409,
  foreign_cursor: 410,
  outcome_unknown: 410,
  too_large: 413,
  overloaded: 429,
  unavailable: 503,
} as const;

export type ProblemCode = keyof typeof PROBLEM_STATUS;

/**
 * Why a request did not succeed, as its caller is told. Conflicts and absences are routine, so this
 * is a plain value, with no stack to capture. `detail` never quotes a payload.
 */
export class Problem {
  constructor(
    readonly code: ProblemCode,
    readonly detail: string,
    readonly extra: Readonly<Record<string, unknown>> = {},
  ) {}

  get status(): number {
    return PROBLEM_STATUS[this.code];
  }
}

/** Quotes a name that a user sent, cut short enough for an error message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80).toWellFormed()}…` : text);
}
