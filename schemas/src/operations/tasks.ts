import { z } from "zod";
import { RawJson } from "../json/parse.ts";
import {
  amount,
  chainPage,
  flag,
  freeText,
  identifier,
  ifRevision,
  integer,
  label,
  nextCursor,
  ok,
  order,
  page,
  patch,
  retry,
  revision,
  seconds,
  text,
  unchanged,
  unlessRevision,
  verdict,
} from "./fields.ts";
import { type Operation, principalsIn } from "./operation.ts";

export const taskFields = z
  .strictObject({
    task_id: identifier,
    context_id: label,
    principal: label,
    direction: label,
    state: label,
    agent_id: label,
    artifact_cursor: amount,
    push_callback: freeText,
    created_at: seconds,
    updated_at: seconds,
    document: z
      .custom<RawJson>((value) => value instanceof RawJson)
      .optional()
      .meta({
        title: "Document",
        description: "Any JSON, such as the A2A task itself. It comes back byte for byte.",
      }),
  })
  .meta({ title: "Task" });

export const eventFields = z
  .strictObject({
    task_id: identifier,
    seq: integer(),
    ts: seconds,
    kind: label,
    context_id: label,
    principal: label,
    agent_id: label,
    state: label,
    request_id: label,
    prev_hash: label,
    hash: label,
    digest_version: integer().optional().describe("How the hash was made: 1, the default, or 2."),
  })
  .meta({ title: "TaskEvent" });

const [task, event] = [taskFields, eventFields];

/** The same fields, of which one that is left out stays as it is. */
const changedFields = z.strictObject(
  Object.fromEntries(
    Object.entries(task.shape).map(([name, field]) => [
      name,
      field instanceof z.ZodDefault
        ? field
            .unwrap()
            .optional()
            .meta(field.meta() ?? {})
        : field.optional(),
    ]),
  ) as unknown as {
    [Name in keyof z.output<typeof task>]-?: z.ZodOptional<z.ZodType<z.output<typeof task>[Name]>>;
  },
);

const seq = integer(1n).describe("Counts the task's versions from 1.");
const stored = z.object({ ok, seq, revision });

export const TASK_OPERATIONS = {
  "tasks.put": {
    summary: "Store a task, replacing any with its id.",
    right: "write",
    needsGrant: principalsIn((input: { task: { principal: string } }) => [input.task.principal]),
    input: z.strictObject({ task, if_revision: ifRevision, ...retry }),
    output: stored,
    refusals: ["conflict"],
  },
  "tasks.patch": {
    summary: "Change some fields of a task, or a part of its document.",
    right: "write",
    needsGrant: principalsIn(({ task }: { task?: { principal?: string } }) =>
      task?.principal === undefined ? [] : [task.principal],
    ),
    input: z
      .strictObject({
        task_id: identifier,
        task: changedFields.optional().describe("The fields to change."),
        patch: patch.optional(),
        if_revision: ifRevision,
        ...retry,
      })
      .refine(({ task_id, task }) => (task?.task_id ?? task_id) === task_id, {
        path: ["task", "task_id"],
        error: "cannot change. Leave it out",
      }),
    output: stored,
    refusals: ["conflict", "absent"],
  },
  "tasks.get": {
    summary: "Read a task.",
    right: "read",
    needsGrant: { over: "principals" },
    input: z
      .strictObject({
        task_id: identifier,
        seq: seq.nullish().describe("Get the version with this seq. Null means the latest."),
        before_revision: revision.nullish().describe("Get the version that the one with this revision replaced."),
        unless_revision: unlessRevision,
      })
      .refine((body) => body.seq == null || !body.before_revision, {
        path: ["before_revision"],
        error: 'cannot go with "seq". Send one of them',
      }),
    output: z.object({
      task: task.nullable(),
      revision: revision.describe('"" when the task is absent.'),
      unchanged,
    }),
    record: "task",
  },
  "tasks.list": {
    summary: "List tasks, the most recently updated first.",
    right: "read",
    needsGrant: principalsIn(({ principal }: { principal?: string | null }) =>
      principal == null ? [] : [principal],
    ),
    input: z.strictObject({
      principal: text().nullish(),
      context_id: text().nullish(),
      state: text().nullish(),
      updated_since: integer().nullish().describe("Unix seconds. That second is included."),
      order,
      documents: flag.optional().describe("False leaves the documents out."),
      ...page,
    }),
    output: z.object({
      tasks: z.array(task),
      total: integer().describe("Matches on all pages."),
      cursor: nextCursor,
    }),
  },
  "events.append": {
    summary: "Store an event of a task, replacing any with its seq. The task need not exist yet.",
    right: "write",
    needsGrant: principalsIn(({ event: { principal } }: { event: { principal: string } }) =>
      principal ? [principal] : [],
    ),
    input: z.strictObject({ event, ...retry }),
    output: z.object({ ok }),
  },
  "events.list": {
    summary: "List a task's events by ascending seq.",
    right: "read",
    needsGrant: { over: "principals" },
    input: z.strictObject({ task_id: identifier, ...chainPage }),
    output: z.object({ events: z.array(event), cursor: nextCursor }),
  },
  "events.verify": {
    summary: "Check the hash chain of a task's events.",
    right: "read",
    needsGrant: { over: "principals" },
    input: z.strictObject({ task_id: identifier }),
    output: verdict,
  },
} as const satisfies Record<string, Operation>;
