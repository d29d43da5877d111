import type { z } from "zod";
import type { ProblemCode } from "../problem.ts";

/** Each includes those before it. */
export const RIGHTS = ["read", "write", "admin"] as const;
export type Right = (typeof RIGHTS)[number];

/**
 * What a restricted token needs for an operation.
 *
 * - `keys`, `principals`: some of that kind, and each one that `named` finds in the input.
 * - `store`: it cannot have it, because the operation spans everyone's data.
 * - `own`: nothing. The answer holds only what the token reaches.
 *
 * Where the input does not say whose data is meant, as in a list or for a task id, the handler narrows.
 */
export interface GrantNeeded {
  readonly over: "keys" | "principals" | "store" | "own";
  named?(input: never): readonly string[];
}

/** One row of the table of operations. */
export interface Operation {
  readonly summary: string;
  readonly right: Right;
  readonly needsGrant: GrantNeeded;
  readonly input: z.ZodObject;
  readonly output: z.ZodType;
  /** The problems that are ordinary outcomes of this operation. */
  readonly refusals?: readonly ProblemCode[];
  /**
   * For a get: the member of the output that holds the record, or null when it is absent. Over HTTP
   * that member is the whole body, the revision goes in `ETag`, and null is a 404.
   */
  readonly record?: string;
  /** Whether the body may hold many envelopes, and so has the larger limit. */
  readonly bulk?: boolean;
}

export function keysIn<Input>(named: (input: Input) => readonly string[]): GrantNeeded {
  return { over: "keys", named };
}

export function principalsIn<Input>(named: (input: Input) => readonly string[]): GrantNeeded {
  return { over: "principals", named };
}
