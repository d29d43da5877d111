import { z } from "zod";
import { SECONDS_MAX } from "../limits.ts";
import { flag, identifier, integer, nextCursor, page } from "./fields.ts";
import { keysIn, type Operation } from "./operation.ts";

const before = integer()
  .refine((time) => time < SECONDS_MAX, "looks like milliseconds, and would take everything. Give Unix seconds")
  .describe("Unix seconds. Only what is strictly older goes.");
const dry_run = flag.optional().describe("Count, and take nothing.");
const purged = z.object({ purged: integer() });

export const PURGE_OPERATIONS = {
  "state.purge": {
    summary: "Erase the keys under a prefix, with their history.",
    right: "admin",
    needsGrant: keysIn(({ prefix }: { prefix: string }) => [prefix]),
    input: z.strictObject({
      prefix: identifier.describe("Whole segments: p/a1 does not reach p/a10."),
      keep_latest: flag
        .optional()
        .describe("Take only earlier versions and deleted keys, and count the keys that had any."),
      dry_run,
    }),
    output: purged,
  },
  "tasks.purge": {
    summary: "Erase terminal tasks last updated before a time, with their events.",
    right: "admin",
    needsGrant: { over: "store" },
    input: z.strictObject({
      before,
      orphans: flag.optional().describe("Also take old events that have no task."),
      dry_run,
    }),
    output: purged.extend({ orphans: integer().optional() }),
  },
  "calls.purge": {
    summary: "Erase the tool calls made before a time.",
    right: "admin",
    needsGrant: { over: "store" },
    input: z.strictObject({ before, dry_run }),
    output: purged,
  },
  "purges.list": {
    summary: "List the purges that were made, newest first.",
    right: "read",
    needsGrant: { over: "own" },
    input: z.strictObject(page),
    output: z.object({
      purges: z.array(
        z.object({
          time: z.string().meta({ format: "date-time" }),
          token: z.string(),
          kind: z.enum(["state", "history", "tasks", "calls"]),
          before: integer().optional(),
          count: integer(),
          orphans: integer().optional(),
          retention: flag.optional().describe("A retention rule made it."),
        }),
      ),
      cursor: nextCursor,
    }),
  },
} as const satisfies Record<string, Operation>;
