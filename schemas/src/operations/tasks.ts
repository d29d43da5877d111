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
  retry,
  revision,
  seconds,
  text,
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

export const TASK_OPERATIONS = {
  "tasks.put": {
    summary: "Store a task, replacing any with its id.",
    right: "write",
    needsGrant: principalsIn((input: { task: { principal: string } }) => [input.task.principal]),
    input: z.strictObject({ task, if_revision: ifRevision, ...retry }),
    output: z.object({ ok, revision }),
    refusals: ["conflict"],
  },
  "tasks.get": {
    summary: "Read a task.",
    right: "read",
    needsGrant: { over: "principals" },
    input: z.strictObject({ task_id: identifier }),
    output: z.object({ task: task.nullable(), revision: revision.describe('"" when the task is absent.') }),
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
