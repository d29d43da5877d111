import { type LogRecord, type MutableRows, type RowKey, stateRows } from "@statekeel/schemas";
import { foldStateVersion } from "./state.ts";

/**
 * What each record does to the rows. It judges nothing: the writer has, and a new rule must not
 * rejudge old records. The projector folds into the views, and the writer into its own cache.
 */

/** The rows that must be loaded before `fold`. */
export function rowsToFold(record: LogRecord): RowKey[] {
  return record.type === "StateVersion" ? [stateRows.key(record.id)] : [];
}

export function fold(record: LogRecord, rows: MutableRows): void {
  if (record.type === "StateVersion") foldStateVersion(record, rows);
}
