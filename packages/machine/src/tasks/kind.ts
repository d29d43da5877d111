import {
  bytesOfPatch,
  type EventVersion,
  type ExportLine,
  type ImportJob,
  type TaskVersion,
  type TaskVictim,
} from "@statekeel/schemas";
import { type Chunk, entryAt } from "../chains/rows.ts";
import { storedAs } from "../core/decision.ts";
import type { Kind, RestoreContext, VictimRules } from "../core/kind.ts";
import type { RowKey, Rows } from "../core/table.ts";
import { coversAll, coversOwner, namesIn } from "../partition/import-job.ts";
import { SALT } from "../partition/rows.ts";
import {
  decideEventAppend,
  decideTaskPatch,
  decideTaskPut,
  type EventAppend,
  isTaskDue,
  layersToWriteTask,
  type TaskPatch,
  type TaskPut,
} from "./decide.ts";
import { foldEventVersion, foldTaskVersion, foldTaskVictim } from "./fold.ts";
import { ORPHANED, tasksMatching } from "./ranges.ts";
import { eventChains, type TaskRow, taskRows } from "./rows.ts";

type TaskCommand = TaskPut | TaskPatch | EventAppend;

/** A task goes to the principal of its first record, which in a partial export must be one that it covers. */
function ownership(
  { job, ids }: RestoreContext,
  taskId: string,
  principal: string,
): Pick<TaskPut, "id" | "owner" | "owners" | "request"> {
  const covered = namesIn(job.principal);
  return {
    id: ids.of(taskId),
    owner: ids.ofPrincipal(covered.includes(principal) ? principal : (covered[0] ?? principal)),
    owners: covered.length > 0 ? namesIn(job.owner) : null,
    request: "",
  };
}

const isLocked = ({ id, owner }: { id: string; owner?: string }, job: ImportJob, rows: Rows): boolean =>
  coversOwner(job, rows.get(taskRows.key(id))?.owner || owner);
const rowsOfTask = ({ id }: { id: string }): RowKey[] => [taskRows.key(id)];
const chunkKeyOf = ({ id, event }: EventAppend | EventVersion): RowKey<Chunk> => eventChains.keyOf(id, event.seq);
const rowsOfEvent = (append: EventAppend | EventVersion): RowKey[] => [taskRows.key(append.id), chunkKeyOf(append)];

/** A2A tasks, with their chains of events. */
export const TASKS: Kind<TaskVersion | EventVersion, TaskCommand, ExportLine & { type: "task" | "event" }> = {
  records: {
    TaskVersion: {
      rowsToFold: ({ id }) => [taskRows.key(id), SALT],
      fold: foldTaskVersion,
      lifetime: {
        rowKey: ({ id }) => taskRows.key(id),
        floor: ({ id }, rows) => rows.get(taskRows.key(id))?.floor,
      },
      content: {
        subject: ({ task, owner }) => ({ taskId: task.task_id, principal: task.principal, owner }),
        change: ({ header, task, document }, time, textOf) => ({
          type: "task",
          time,
          token: header.token,
          task_id: task.task_id,
          task: { ...task, document: textOf(document) },
        }),
        payload: {
          layerOf: ({ header, id, document }) =>
            document ? { rowKey: taskRows.key(id), version: header.offset, payload: document } : undefined,
          replace: (record, document) => ({ ...record, document }),
        },
        envelopeKind: null,
        hasRevision: true,
      },
    },
    EventVersion: {
      rowsToFold: rowsOfEvent,
      fold: foldEventVersion,
      lifetime: {
        rowKey: chunkKeyOf,
        floor: (record, rows) => entryAt(rows.get(chunkKeyOf(record)), record.event.seq)?.since,
      },
      content: {
        subject: ({ event, owner }) => ({ taskId: event.task_id, principal: event.principal, owner }),
        change: ({ header, event }, time) => ({
          type: "event",
          time,
          token: header.token,
          task_id: event.task_id,
          event: { ...event, digest_version: event.digest_version ?? undefined },
        }),
        payload: null,
        envelopeKind: null,
        hasRevision: false,
      },
    },
  },
  commands: {
    "task.put": {
      rowsToDecide: rowsOfTask,
      layersToDecide: layersToWriteTask,
      decide: decideTaskPut,
      outcome: storedAs,
      bytes: ({ task, document }) => 512 + task.push_callback.length + (document?.length ?? 0),
      isLocked,
      chain: ({ id, task }) => ({ of: "events", id, name: task.task_id }),
    },
    "task.patch": {
      rowsToDecide: rowsOfTask,
      layersToDecide: layersToWriteTask,
      decide: decideTaskPatch,
      outcome: storedAs,
      bytes: ({ task, document, patch }) =>
        512 + (task.push_callback?.length ?? 0) + (document?.length ?? 0) + bytesOfPatch(patch ?? []),
      isLocked,
      chain: null,
    },
    "event.append": {
      rowsToDecide: rowsOfEvent,
      layersToDecide: null,
      decide: decideEventAppend,
      outcome: storedAs,
      bytes: () => 512,
      isLocked,
      chain: ({ id, event }) => ({ of: "events", id, name: event.task_id }),
    },
  },
  lines: {
    task({ task: { document: _, ...task }, owner = task.principal }, context) {
      const write = {
        type: "task.put",
        ...ownership(context, task.task_id, owner),
        task,
        document: context.payload,
        ifRevision: null,
      } as const;
      return [{ stream: "tasks", to: { partitionKey: task.task_id }, write }];
    },
    event({ event: given, owner = given.principal }, context) {
      const event = { ...given, digest_version: given.digest_version ?? null };
      const write = { type: "event.append", ...ownership(context, event.task_id, owner), event } as const;
      return [{ stream: "tasks", to: { partitionKey: event.task_id }, write }];
    },
  },
  occupancy(job, ids) {
    const filters = coversAll(job) ? [{}] : namesIn(job.principal).map((principal) => ({ principal }));
    if (filters.length === 0) return [];
    return [
      { what: "tasks", stream: "tasks", ranges: [tasksMatching(ids, filters)] },
      {
        what: "events",
        stream: "tasks",
        ranges: [ORPHANED],
        test: ({ owner }: TaskRow) => coversOwner(job, owner),
      },
    ];
  },
};

export type TaskCandidate = Pick<TaskVictim, "id" | "chunks">;

export const TASK_VICTIMS: VictimRules<TaskVictim, TaskCandidate> = {
  rowsToDecide: rowsOfTask,
  decide(candidate, rows, context) {
    const row = rows.get(taskRows.key(candidate.id));
    if (!row?.task || !isTaskDue(row, context)) return undefined;
    return { ...candidate, digest: context.hashes.digest(row.task.task_id), owner: row.owner };
  },
  rowsToFold: rowsOfTask,
  fold: foldTaskVictim,
  tally: () => ({ count: 1, orphans: 0 }),
  notice: ({ digest }) => ({ type: "task", digest }),
};
