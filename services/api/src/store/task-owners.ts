import { coversOwner, type TaskRow, taskRows } from "@statekeel/machine";
import type { Problem } from "@statekeel/schemas";
import { forbidden } from "../access/authorize.ts";
import type { Token } from "../access/token.ts";
import type { Caller } from "./caller.ts";
import type { Store } from "./store.ts";

/** A task id belongs to the principal of its first record, which only the store knows. */

/** The ids of the principals whose tasks a token reaches, or null for all. */
export function ownersFor(store: Store, { grants }: Token): string[] | null {
  return grants?.principals.map((principal) => store.ids.ofPrincipal(principal)) ?? null;
}

export function othersTask(token: Token): Problem {
  return forbidden(token, "does not reach the principal that this task id belongs to");
}

export function mayOwn(owners: readonly string[] | null, row: TaskRow | null): boolean {
  return !owners || !row?.owner || owners.includes(row.owner);
}

/** A task id's row behind a barrier, unless it is another's. */
export async function ownTask(
  store: Store,
  taskId: string,
  caller: Caller,
): Promise<{ end: number; row: TaskRow | null }> {
  const { reader } = store.partition("tasks", taskId);
  const found = await reader.barrier(taskRows.key(store.ids.of(taskId)), caller, (job, row) =>
    coversOwner(job, row?.owner),
  );
  if (!mayOwn(ownersFor(store, caller.token), found.row)) throw othersTask(caller.token);
  return found;
}

/** A read of several steps, done again if meanwhile the task was purged or begun, perhaps by another. */
export async function readOwnTask<T>(
  store: Store,
  taskId: string,
  caller: Caller,
  read: (end: number, row: TaskRow | null) => Promise<T>,
): Promise<T> {
  for (let found = await ownTask(store, taskId, caller); ; ) {
    const result = await read(found.end, found.row);
    const after = await ownTask(store, taskId, caller);
    if (after.row?.floor === found.row?.floor) return result;
    found = after;
  }
}
