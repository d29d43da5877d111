import { compareUtf8, slices } from "@statekeel/base";
import { coversPrincipal, type TaskRow, taskRows, taskSortKey, tasksMatching } from "@statekeel/machine";
import type { Input, Task } from "@statekeel/schemas";
import type { Handler } from "../store/handler.ts";
import type { PartitionReader } from "../store/partition-reader.ts";
import { FETCHED_AT_ONCE } from "../store/payloads.ts";
import { Scan } from "../store/scan.ts";
import { mayOwn, ownersFor } from "../store/task-owners.ts";
import { gather, limitOf, pageOf, type Sorted, sortKeyIn, stepFor } from "./paging.ts";
import { reassignedTasks } from "./reassigned.ts";
import { type WholeTask, wholeTask } from "./task-read.ts";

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
  for (const rows of slices(items, FETCHED_AT_ONCE)) {
    const some = await Promise.all(
      rows.map((row) => (input.documents === false ? row.task : wholeTask(store, row, caller))),
    );
    for (const task of some) if (task) tasks.push(task);
  }
  return { tasks, total: BigInt(total), cursor };
};
