import { z } from "zod";
import { checkJson, parseEnvelope, parseRequest } from "../json/parse.ts";
import { callFields } from "../operations/calls.ts";
import { amount, flag, identifier, integer, text } from "../operations/fields.ts";
import { envelopeFault } from "../operations/state.ts";
import { eventFields, taskFields } from "../operations/tasks.ts";
import { Problem, quoted } from "../problem.ts";
import type { Hole } from "../records.ts";

/** The lines of an export, as docs/audit.md describes them. Every later version must read these. */

export const EXPORT_FORMAT = "statekeel-export";
export const EXPORT_VERSION = 1;

const time = z.iso.datetime({ error: "must be a time in RFC 3339" });
const sum = z.string();
const written = { time, token: text(), sum };
const count = integer(0n, BigInt(Number.MAX_SAFE_INTEGER));

const chain = {
  of: z.enum(["events", "calls"]),
  id: z.string().regex(/^[\w-]{22}$/),
  /** Absent when everything that held the name is purged. */
  name: identifier.optional(),
  /** For a chain that came nameless from another store: the salt of its id, in place of the header's. */
  salt: identifier.optional(),
  sum,
};

const names = z.union([identifier, z.array(identifier).min(1)]).nullable();
/** The principal that the record's task goes with, where an import could not tell it from the record. */
const owner = text().optional();

const hole = z.strictObject({
  from: integer(),
  to: integer(),
  prev_hash: text(),
  hash: text(),
  flaw: z
    .strictObject({ seq: integer(), kind: z.enum(["sequence_break", "link_mismatch", "digest_mismatch"]) })
    .nullable(),
});

const areInOrder = (holes: Hole[]): boolean =>
  holes.every(({ from, to }, at) => from <= to && from > (holes[at - 1]?.to ?? -1n));
const link = { seq: integer(), hash: text() };

export const headLine = z.strictObject({ type: z.literal("head"), ...chain, ...link, restarts: count.optional() });

const line = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      type: z.literal("header"),
      format: z.literal(EXPORT_FORMAT),
      version: integer(),
      store: text(),
      salt: text(),
      time,
      prefix: names,
      principal: names,
      sum,
    }),
    z.strictObject({
      type: z.enum(["put", "tombstone"]),
      ...written,
      key: identifier,
      seq: integer(1n),
      state: z.string(),
    }),
    z.strictObject({ type: z.literal("delete"), ...written, key: identifier, seq: integer(1n) }),
    z.strictObject({ type: z.literal("task"), ...written, task_id: identifier, task: taskFields, owner }),
    z.strictObject({ type: z.literal("event"), ...written, task_id: identifier, event: eventFields, owner }),
    z.strictObject({
      type: z.literal("call"),
      ...written,
      principal: identifier,
      call: callFields,
      /** An earlier call had its `request_id`, so a repeat of that does not return this one. */
      reused_request_id: flag.optional(),
    }),
    z.strictObject({
      type: z.literal("purge"),
      ...written,
      purge: z.strictObject({
        id: text(64),
        kind: z.enum(["state", "history", "tasks", "calls"]),
        time,
        before: amount.nullable(),
        retention: flag,
      }),
      count,
      orphans: count,
    }),
    z.strictObject({
      type: z.literal("gaps"),
      ...chain,
      holes: z.array(hole).min(1).refine(areInOrder, "must be in order"),
    }),
    z.strictObject({
      type: z.literal("restarts"),
      ...chain,
      of: z.literal("calls"),
      ended: z.array(z.strictObject(link)).min(1),
    }),
    z.strictObject({ type: z.literal("purged_task"), id: chain.id, salt: chain.salt, sum }),
    z.strictObject({ type: z.literal("unlisted_purges"), time, sum }),
    headLine,
    z.strictObject({ type: z.literal("manifest"), counts: z.record(z.string(), count), digest: sum, sum }),
  ],
  { error: "is not one that this Statekeel knows" },
);

export type ExportLine = z.output<typeof line>;

/** The lines that stand for a record of users' data. */
export type UserLineType = Exclude<Extract<ExportLine, { token: string }>["type"], "purge">;

let compiled: typeof line | undefined;

/** Throws a `Problem` that names the field. */
export function parseLine(bytes: Buffer): ExportLine {
  compiled ??= z.compile(line);
  const { data, error } = compiled.safeParse(parseRequest(bytes));
  if (data) return data;
  const { path, message } = error.issues[0] as z.core.$ZodIssue;
  throw new Problem("bad_request", `${quoted(z.core.toDotPath(path))}: ${message}.`);
}

/** The bytes of a line's envelope or document, checked as a put would check them. */
export function payloadIn(line: ExportLine): Buffer | null {
  const json =
    line.type === "task" && line.task.document
      ? JSON.parse(line.task.document.bytes.toString())
      : "state" in line
        ? line.state
        : undefined;
  if (json === undefined) return null;
  if (typeof json !== "string" || !json.isWellFormed())
    throw new Problem("bad_request", "Its payload must be a string of well-formed Unicode.");
  const bytes = Buffer.from(json);
  if (!("state" in line)) {
    checkJson(bytes);
    return bytes;
  }
  const state = parseEnvelope(bytes);
  const fault = envelopeFault({ state, seq: line.seq });
  if (fault) throw new Problem("bad_request", `"state" ${fault}.`);
  if ((state.members.state === null) !== (line.type === "tombstone"))
    throw new Problem("bad_request", '"type" does not fit its envelope.');
  return state.bytes;
}
