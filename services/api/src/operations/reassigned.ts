import { reassignedFrom, reassignedTo, type TaskRow, taskRows } from "@statekeel/schemas";
import { mayOwn, ownersFor } from "../access/owners.ts";
import { reachesPrincipal } from "../access/token.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { mergedSteps } from "./paging.ts";

/**
 * Tasks are indexed by the principal that they name, but a scoped token reaches them by their owner. These are
 * the few for which that differs: `strangers` name one of its principals and are another's, and `strays` the reverse.
 */
export async function reassignedTasks(
  store: Store,
  reader: Reader,
  end: number,
  caller: Caller,
): Promise<Record<"strangers" | "strays", TaskRow[]>> {
  const { token } = caller;
  const owners = ownersFor(store, token);
  const found: Record<"strangers" | "strays", TaskRow[]> = { strangers: [], strays: [] };
  if (!token.scope || !owners) return found;
  const prefixes = [...token.scope.principals.map(reassignedTo), ...owners.map(reassignedFrom)];
  for await (const ids of mergedSteps(reader, prefixes, {}, end, caller)) {
    for (const row of await reader.rows(ids.map(taskRows.key), end, caller)) {
      if (!row?.task || mayOwn(owners, row) === reachesPrincipal(token, row.task.principal)) continue;
      await caller.reserve(taskRows.weight(row));
      found[mayOwn(owners, row) ? "strays" : "strangers"].push(row);
    }
  }
  return found;
}
