import type { Ids } from "../core/ids.ts";
import type { Cutoff } from "../core/kind.ts";
import { JUST_AFTER, type RowRange } from "../core/ranges.ts";
import { afterSortable, sortable } from "../core/table.ts";
import { writtenBefore } from "../partition/clock.ts";
import {
  ORPHANS,
  reassignedFrom,
  reassignedTo,
  type TaskFilter,
  type TaskRow,
  TERMINAL_STATES,
  taskPrefixes,
  taskRows,
  UNDATED_TASKS,
} from "./rows.ts";

const byName = (ids: Ids) => (sortKey: string) => taskRows.key(ids.of(afterSortable(sortKey)));

/** The tasks that match one of the filters and were updated at `since` or later, by time, and after the sort key `last`. */
export function tasksMatching(
  ids: Ids,
  filters: TaskFilter[],
  since = 0n,
  reverse = false,
  last?: string,
): RowRange<TaskRow> {
  const bounds =
    reverse || last === undefined ? { from: sortable(since), to: last, reverse } : { from: last + JUST_AFTER };
  return { prefixes: filters.flatMap(taskPrefixes), ...bounds, rowKey: byName(ids) };
}

/** The terminal tasks that may be older than the cut-off: by their own time, or by that of their write if they have none. */
export function finishedBefore(ids: Ids, cutoff: Cutoff): RowRange<TaskRow>[] {
  const dated = { from: sortable(1), to: sortable(cutoff.before), rowKey: byName(ids) };
  return [
    ...TERMINAL_STATES.map((state) => ({ prefixes: taskPrefixes({ state }), ...dated })),
    {
      prefixes: [UNDATED_TASKS],
      to: writtenBefore(cutoff),
      rowKey: (sortKey) => taskRows.key(afterSortable(sortKey)),
    },
  ];
}

/** The task ids that have events and no task. Their sort keys are their ids. */
export const ORPHANED: RowRange<TaskRow> = { prefixes: [ORPHANS], rowKey: taskRows.key };

/** The tasks that name one of the principals and are another's, or the reverse. */
export function reassignedOf(ids: Ids, principals: readonly string[]): RowRange<TaskRow> {
  const prefixes = principals.flatMap((principal) => [
    reassignedTo(principal),
    reassignedFrom(ids.ofPrincipal(principal)),
  ]);
  return { prefixes, rowKey: taskRows.key };
}
