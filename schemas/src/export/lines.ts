import { z } from "zod";
import { checkJson, parseEnvelope, parseRequest } from "../json/parse.ts";
import { callFields } from "../operations/calls.ts";
import { amount, flag, identifier, integer, text } from "../operations/fields.ts";
import { envelopeFault } from "../operations/state.ts";
import { eventFields, taskFields } from "../operations/tasks.ts";
import { Problem, quoted } from "../problem.ts";
import type { Hole } from "../records.ts";
import { chunkOf } from "../rows/chain.ts";
import type { Cover } from "../rows/imports.ts";
import { coversAll, coversKey, coversPrincipal } from "../rows/imports.ts";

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
  sum,
};

const hole = z.strictObject({
  from: integer(),
  to: integer(),
  prev_hash: text(),
  hash: text(),
  flaw: z
    .strictObject({ seq: integer(), kind: z.enum(["sequence_break", "link_mismatch", "digest_mismatch"]) })
    .nullable(),
});

const fitsOneChunk = (holes: Hole[]): boolean =>
  holes.every(
    ({ from, to }, at) =>
      from <= to && from > (holes[at - 1]?.to ?? -1n) && chunkOf(to) === chunkOf(holes[0]?.from ?? 0n),
  );

export const headLine = z.strictObject({ type: z.literal("head"), ...chain, seq: integer(), hash: text() });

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
      prefix: identifier.nullable(),
      principal: identifier.nullable(),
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
    z.strictObject({ type: z.literal("task"), ...written, task_id: identifier, task: taskFields }),
    z.strictObject({ type: z.literal("event"), ...written, task_id: identifier, event: eventFields }),
    z.strictObject({ type: z.literal("call"), ...written, principal: identifier, call: callFields }),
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
      holes: z.array(hole).min(1).refine(fitsOneChunk, "must be in order, within one run of 16 seqs"),
    }),
    z.strictObject({ type: z.literal("purged_task"), id: chain.id, sum }),
    headLine,
    z.strictObject({ type: z.literal("manifest"), counts: z.record(z.string(), count), digest: sum, sum }),
  ],
  { error: "is not one that this Statekeel knows" },
);

export type ExportLine = z.output<typeof line>;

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

/** A time far ahead would drag the store's clock along for good. */
const AHEAD_MS_MAX = 86_400_000;

/** What keeps a sound line from being imported. */
export function importFault(line: ExportLine): string | undefined {
  return "time" in line && Date.parse(line.time) > Date.now() + AHEAD_MS_MAX
    ? "Its time is more than a day ahead of this clock."
    : undefined;
}

export function coverFault(line: ExportLine, cover: Cover): string | undefined {
  const principal =
    line.type === "call"
      ? line.call.principal
      : line.type === "gaps" && line.of === "calls"
        ? line.name
        : undefined;
  const outside =
    ("key" in line && !coversKey(cover, line.key)) ||
    (line.type === "purge" && !coversAll(cover)) ||
    (["task", "event", "call", "gaps"].includes(line.type) && !coversPrincipal(cover, principal));
  return outside ? "It is outside what the header says that the file covers." : undefined;
}
