import { compareUtf8 } from "@statekeel/base";
import {
  coversPrincipal,
  type LocalRevision,
  requestDigest,
  revisionOf,
  type TaskRow,
  taskRows,
  taskSortKey,
  tasksMatching,
} from "@statekeel/machine";
import { type Input, Problem, RawJson, type Task } from "@statekeel/schemas";
import { sendToChain } from "../store/adoption.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { NEVER_LOCKED } from "../store/import-lock.ts";
import { checkPayloadSize, expectOutcome } from "../store/outcomes.ts";
import type { PartitionReader } from "../store/partition-reader.ts";
import { findTaskPut } from "../store/retried-chains.ts";
import { sendOnce } from "../store/retry-search.ts";
import { Scan } from "../store/scan.ts";
import type { Store } from "../store/store.ts";
import { mayOwn, othersTask, ownersFor, ownTask } from "../store/task-owners.ts";
import { gather, limitOf, pageOf, type Sorted, sortKeyIn, stepFor } from "./paging.ts";
import { reassignedTasks } from "./reassigned.ts";

type WholeTask = Input<"tasks.put">["task"];

export const putTask: Handler<"tasks.put"> = async (store, input, caller) => {
  const { document, ...task } = input.task;
  if (document) checkPayloadSize(store, document, "task.document");
  const command = {
    type: "task.put",
    id: store.ids.of(task.task_id),
    owner: store.ids.ofPrincipal(task.principal),
    owners: ownersFor(store, caller.token),
    task,
    document: document?.bytes ?? null,
    ifRevision: input.if_revision === undefined ? null : store.revisions.parse(input.if_revision),
    request: input.request_id ? requestDigest("task", input.request_id) : "",
  } as const;
  const outcome = await sendOnce(
    store.partition("tasks", task.task_id),
    command,
    input,
    caller,
    findTaskPut,
    (put) => sendToChain(store, "events", task.task_id, put, caller),
  );
  if (outcome.kind === "forbidden") throw othersTask(caller.token);
  if (outcome.kind === "conflict") {
    store.metrics.conflicts.of("tasks").add();
    const extra = { ok: false, revision: store.revisions.format(outcome.revision) };
    throw new Problem("conflict", '"if_revision" is not the stored revision. Get the task, and put again.', extra);
  }
  return {
    ok: true,
    revision: store.revisions.format(expectOutcome(outcome, "stored").revisions[0] as LocalRevision),
  };
};

/** Null if the row has no task, or if the task was purged and erased since the row was read. */
async function wholeTask(store: Store, row: TaskRow | null, caller: Caller): Promise<WholeTask | null> {
  if (!row?.task) return null;
  const { task, document, offset } = row;
  if (!document) return task;
  if (document.bytes) return { ...task, document: new RawJson(document.bytes) };
  const { reader } = store.partition("tasks", task.task_id);
  const record = await caller.memory.fetch(
    document.size,
    () => reader.record(offset, caller),
    () => document.size,
  );
  if (record?.type === "TaskVersion" && record.document)
    return { ...task, document: new RawJson(record.document.bytes) };
  if ((await reader.row(taskRows.key(store.ids.of(task.task_id)), caller, NEVER_LOCKED))?.floor !== row.floor)
    return null;
  throw new Problem("unavailable", "The log has lost a task's document that nobody purged.");
}

export const getTask: Handler<"tasks.get"> = async (store, { task_id }, caller) => {
  const { row } = await ownTask(store, task_id, caller);
  const task = await wholeTask(store, row, caller);
  return { task, revision: row && task ? store.revisions.format(revisionOf(row)) : "" };
};

function matches(task: Task, { principal, context_id, state, updated_since }: Input<"tasks.list">): boolean {
  return (
    task.principal === (principal ?? task.principal) &&
    task.context_id === (context_id ?? task.context_id) &&
    task.state === (state ?? task.state) &&
    task.updated_at >= (updated_since ?? 0n)
  );
}

export const listTasks: Handler<"tasks.list"> = async (store, input, caller) => {
  const limit = limitOf(input);
  const owners = ownersFor(store, caller.token);
  const principals = (input.principal == null && caller.token.grants?.principals) || [input.principal];
  const filters = principals.map((principal) => ({ ...input, principal }));
  const since = input.updated_since ?? 0n;
  const reverse = input.order !== "oldest";
  const last = sortKeyIn("tasks", input);
  let total = 0;

  const listPartition = async (reader: PartitionReader): Promise<Sorted<TaskRow>[][]> => {
    const scan = await Scan.begin(reader, caller, (job) =>
      principals.some((principal) => coversPrincipal(job, principal)),
    );
    const [count, { strangers, strays }] = await Promise.all([
      scan.count(tasksMatching(store.ids, filters, since)),
      reassignedTasks(store, scan),
    ]);
    const isMatch = (row: TaskRow): boolean => !!row.task && matches(row.task, input);
    const extra = input.principal == null ? strays.filter(isMatch) : [];
    total += count + extra.length - strangers.filter(isMatch).length;

    const seen = new Set(extra.map(({ task }) => task?.task_id));
    const steps = scan.entries(tasksMatching(store.ids, filters, since, reverse, last), stepFor(limit));
    const listed = await gather(steps, limit, caller, (entries) =>
      entries.flatMap(({ sortKey, row }) => {
        // The task may have changed since the index was read.
        if (!row.task || !isMatch(row) || !mayOwn(owners, row) || seen.has(row.task.task_id)) return [];
        seen.add(row.task.task_id);
        return [{ sortKey: sortKey, item: row, bytes: taskRows.weight(row) }];
      }),
    );
    const placed = extra.map((row) => ({ sortKey: taskSortKey(row.task as Task), item: row }));
    const isAhead = ({ sortKey }: Sorted<TaskRow>): boolean =>
      last === undefined || compareUtf8(sortKey, last) * (reverse ? -1 : 1) > 0;
    return [listed, ...placed.filter(isAhead).map((one) => [one])];
  };

  const found = await Promise.all(store.partitions("tasks").map(({ reader }) => listPartition(reader)));
  const { items, cursor } = pageOf(
    "tasks",
    found.flat().filter((some) => some.length > 0),
    limit,
    reverse,
  );
  const tasks: WholeTask[] = [];
  for (const row of items) {
    const task = input.documents === false ? row.task : await wholeTask(store, row, caller);
    if (task) tasks.push(task);
  }
  return { tasks, total: BigInt(total), cursor };
};
