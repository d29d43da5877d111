import { reassignedOf, type TaskRow, taskRows } from "@statekeel/machine";
import { reachesPrincipal } from "../access/token.ts";
import type { Scan } from "../store/scan.ts";
import type { Store } from "../store/store.ts";
import { mayOwn, ownersFor } from "../store/task-owners.ts";

/**
 * Tasks are indexed by the principal that they name, but a restricted token reaches them by their owner. These are
 * the few for which that differs: `strangers` name one of its principals and are another's, and `strays` the reverse.
 */
export async function reassignedTasks(
  store: Store,
  scan: Scan,
): Promise<Record<"strangers" | "strays", TaskRow[]>> {
  const { token, memory } = scan.caller;
  const owners = ownersFor(store, token);
  const found: Record<"strangers" | "strays", TaskRow[]> = { strangers: [], strays: [] };
  if (!token.grants || !owners) return found;
  for await (const entries of scan.entries(reassignedOf(store.ids, token.grants.principals))) {
    for (const { row } of entries) {
      if (!row.task || mayOwn(owners, row) === reachesPrincipal(token, row.task.principal)) continue;
      await memory.reserve(taskRows.weight(row));
      found[mayOwn(owners, row) ? "strays" : "strangers"].push(row);
    }
  }
  return found;
}
