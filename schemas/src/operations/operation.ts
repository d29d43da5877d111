import type { z } from "zod";
import type { ProblemCode } from "../problem.ts";

export type Right = "read" | "write" | "admin";

/** One row of the table of operations. */
export interface Operation {
  readonly summary: string;
  readonly right: Right;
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
