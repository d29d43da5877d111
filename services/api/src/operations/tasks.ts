import { compareUtf8 } from "@statekeel/base";
import {
  afterSortable,
  coversPrincipal,
  type Input,
  type Output,
  Problem,
  RawJson,
  requestDigest,
  sortable,
  type Task,
  type TaskRow,
  taskPlace,
  taskPrefixes,
  taskRows,
  type Version,
  versionOf,
} from "@statekeel/schemas";
import { mayOwn, othersTask, ownersFor, ownTaskRow } from "../access/owners.ts";
import { checkFence } from "../archive/fence.ts";
import { findTaskPut } from "../repeats/chains.ts";
import { sendOnce } from "../repeats/late.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { sendToChain } from "./adoption.ts";
import { checkPayloadSize, expectOutcome } from "./outcomes.ts";
import { gather, JUST_AFTER, limitOf, mergedSteps, type Placed, pageOf, placeOf, stepFor } from "./paging.ts";

import { reassignedTasks } from "./reassigned.ts";

type WholeTask = Input<"tasks.put">["task"];

export async function putTask(
  store: Store,
  input: Input<"tasks.put">,
  caller: Caller,
): Promise<Output<"tasks.put">> {
  const { document, ...task } = input.task;
  if (document) checkPayloadSize(store, document, "task.document");
  const command = {
    type: "task.put",
    id: store.idOf(task.task_id),
    owner: store.principalId(task.principal),
    owners: ownersFor(store, caller.token),
    task,
    document: document?.bytes ?? null,
    ifVersion: input.if_revision === undefined ? null : store.versionIn(input.if_revision),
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
    const extra = { ok: false, revision: store.revisionOf(outcome.version) };
    throw new Problem("conflict", '"if_revision" is not the stored revision. Get the task, and put again.', extra);
  }
  return { ok: true, revision: store.revisionOf(expectOutcome(outcome, "stored").versions[0] as Version) };
}

/** Null if the row has no task, or if the task was purged and erased since the row was read. */
async function wholeTask(store: Store, row: TaskRow | null, caller: Caller): Promise<WholeTask | null> {
  if (!row?.task) return null;
  const { task, document, offset } = row;
  if (!document) return task;
  if (document.bytes) return { ...task, document: new RawJson(document.bytes) };
  const { reader } = store.partition("tasks", task.task_id);
  const record = await caller.fetch(
    document.size,
    () => reader.record(offset, caller),
    () => document.size,
  );
  if (record?.type === "TaskVersion" && record.document)
    return { ...task, document: new RawJson(record.document.bytes) };
  if ((await reader.row(taskRows.key(store.idOf(task.task_id)), caller))?.floor !== row.floor) return null;
  throw new Problem("unavailable", "The log has lost a task's document that nobody purged.");
}

export async function getTask(
  store: Store,
  { task_id }: Input<"tasks.get">,
  caller: Caller,
): Promise<Output<"tasks.get">> {
  const row = await ownTaskRow(store, task_id, caller);
  const task = await wholeTask(store, row, caller);
  return { task, revision: row && task ? store.revisionOf(versionOf(row)) : "" };
}

function matches(task: Task, { principal, context_id, state, updated_since }: Input<"tasks.list">): boolean {
  return (
    task.principal === (principal ?? task.principal) &&
    task.context_id === (context_id ?? task.context_id) &&
    task.state === (state ?? task.state) &&
    task.updated_at >= (updated_since ?? 0n)
  );
}

export async function listTasks(
  store: Store,
  input: Input<"tasks.list">,
  caller: Caller,
): Promise<Output<"tasks.list">> {
  const limit = limitOf(input);
  const owners = ownersFor(store, caller.token);
  const principals = (input.principal == null && caller.token.scope?.principals) || [input.principal];
  const prefixes = principals.flatMap((principal) => taskPrefixes({ ...input, principal }));
  const from = sortable(input.updated_since ?? 0n);
  const reverse = input.order !== "oldest";
  const last = placeOf("tasks", input);
  const range = reverse || last === undefined ? { from, to: last, reverse } : { from: last + JUST_AFTER };
  let total = 0;

  const listPartition = async (reader: Reader): Promise<Placed<TaskRow>[][]> => {
    const end = await reader.end(caller);
    const [counts, { strangers, strays }] = await Promise.all([
      reader.scan(
        prefixes.map((prefix) => ({ prefix, from, limit: "count" })),
        end,
        caller,
      ) as Promise<number[]>,
      reassignedTasks(store, reader, end, caller),
    ]);
    const isMatch = (row: TaskRow): boolean => !!row.task && matches(row.task, input);
    const extra = input.principal == null ? strays.filter(isMatch) : [];
    total += counts.reduce((sum, count) => sum + count, extra.length - strangers.filter(isMatch).length);

    const seen = new Set(extra.map(({ task }) => task?.task_id));
    const steps = mergedSteps(reader, prefixes, range, end, caller, stepFor(limit));
    const listed = await gather(steps, limit, caller, async (places) => {
      const rows = await reader.rows(
        places.map((place) => taskRows.key(store.idOf(afterSortable(place)))),
        end,
        caller,
      );
      return rows.flatMap((row, index) => {
        // The task may have changed since the index was read.
        if (!row?.task || !isMatch(row) || !mayOwn(owners, row) || seen.has(row.task.task_id)) return [];
        seen.add(row.task.task_id);
        return [{ place: places[index] as string, item: row, bytes: taskRows.weight(row) }];
      });
    });
    const placed = extra.map((row) => ({ place: taskPlace(row.task as Task), item: row }));
    const isAhead = ({ place }: Placed<TaskRow>): boolean =>
      last === undefined || compareUtf8(place, last) * (reverse ? -1 : 1) > 0;
    return [listed, ...placed.filter(isAhead).map((one) => [one])];
  };

  const found = await Promise.all(store.partitions("tasks").map(({ reader }) => listPartition(reader)));
  checkFence(caller, (job) => principals.some((principal) => coversPrincipal(job, principal)));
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
}
