import type { TaskRow } from "@statekeel/schemas";
import { coversOwner, type Problem, taskRows } from "@statekeel/schemas";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { forbidden } from "./authorize.ts";
import type { Token } from "./token.ts";

/** A task id belongs to the principal of its first record, which only the store knows. */

/** The ids of the principals whose tasks a token reaches, or null for all. */
export function ownersFor(store: Store, { scope }: Token): string[] | null {
  return scope?.principals.map((principal) => store.principalId(principal)) ?? null;
}

export function othersTask(token: Token): Problem {
  return forbidden(token, "does not reach the principal that this task id belongs to");
}

export function mayOwn(owners: readonly string[] | null, row: TaskRow | null): boolean {
  return !owners || !row?.owner || owners.includes(row.owner);
}

/** A task id's row, unless it is another's. */
export async function ownTaskRow(store: Store, taskId: string, caller: Caller): Promise<TaskRow | null> {
  const row = await store.partition("tasks", taskId).reader.row(taskRows.key(store.idOf(taskId)), caller);
  if (!mayOwn(ownersFor(store, caller.token), row)) throw othersTask(caller.token);
  checkFence(caller, (job) => coversOwner(job, row?.owner));
  return row;
}

/** A read of several steps, done again if meanwhile the task was purged or begun, perhaps by another. */
export async function readOwnTask<T>(
  store: Store,
  taskId: string,
  caller: Caller,
  read: (row: TaskRow | null) => Promise<T>,
): Promise<T> {
  for (let row = await ownTaskRow(store, taskId, caller); ; ) {
    const result = await read(row);
    const after = await ownTaskRow(store, taskId, caller);
    if (after?.floor === row?.floor) return result;
    row = after;
  }
}
