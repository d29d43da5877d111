import { CLOCK, type LogRecord, type MutableRows, type RowKey, tableOf } from "@statekeel/schemas";
import type { Changes, RowCache } from "@statekeel/views";
import { fold, rowsToFold } from "./fold/fold.ts";

/** The rows that must be loaded before `changesOf`. */
export function rowsToChange(records: readonly LogRecord[]): RowKey[] {
  return [CLOCK, ...records.flatMap(rowsToFold)];
}

/** Folds the records into `rows`, and returns the net change. A row written many times is encoded once. */
export function changesOf(records: readonly LogRecord[], rows: RowCache): Changes {
  const before = new Map<RowKey, unknown>();
  const draft: MutableRows = {
    get: (key) => rows.get(key),
    set(key, row) {
      if (!before.has(key)) before.set(key, tableOf(key).members ? rows.get(key) : rows.peek(key));
      rows.set(key, row);
    },
  };
  let time = rows.get(CLOCK)?.time ?? 0;
  for (const record of records) {
    fold(record, draft);
    time = Math.max(time, record.head.time);
  }
  draft.set(CLOCK, { time });

  const changes: Changes = { rows: [], added: [], removed: [] };
  for (const [key, old] of before) {
    const { encode, members, listed } = tableOf(key);
    const row = rows.get(key);
    changes.rows.push([key, row === null ? null : encode(row)]);
    if (listed && row === null) changes.removed.push(key);
    else if (listed && !old) changes.added.push(key);
    if (!members) continue;
    const had = old === null ? [] : members(old, key.slice(1));
    const has = row === null ? [] : members(row, key.slice(1));
    for (const member of had) if (!has.includes(member)) changes.removed.push(member);
    for (const member of has) if (!had.includes(member)) changes.added.push(member);
  }
  return changes;
}
