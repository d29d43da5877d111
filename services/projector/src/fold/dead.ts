import {
  callChains,
  entryAt,
  eventChains,
  IMPORT,
  type LogRecord,
  type RowKey,
  type Rows,
  stateRows,
  taskRows,
} from "@statekeel/schemas";

/** The rows that must be loaded before `isDead`. */
export function rowsToJudge(record: LogRecord): RowKey[] {
  switch (record.type) {
    case "StateVersion":
      return [stateRows.key(record.id)];
    case "TaskVersion":
      return [taskRows.key(record.id)];
    case "EventVersion":
      return [eventChains.keyOf(record.id, record.event.seq)];
    case "CallMade":
      return [callChains.keyOf(record.id, record.call.seq)];
    case "Importing":
      return [IMPORT];
    default:
      return [];
  }
}

/**
 * Whether a record is purged, so that no answer may show it and the log may drop it. Being superseded
 * does not kill a record. The rows must come from a view that has passed it.
 */
export function isDead(record: LogRecord, rows: Rows): boolean {
  const below = (floor: number | undefined): boolean => floor === undefined || record.head.offset < floor;
  switch (record.type) {
    case "StateVersion":
      return below(rows.get(stateRows.key(record.id))?.floor);
    case "TaskVersion":
      return below(rows.get(taskRows.key(record.id))?.floor);
    case "EventVersion":
      return below(entryAt(rows.get(eventChains.keyOf(record.id, record.event.seq)), record.event.seq)?.since);
    case "CallMade":
      return below(entryAt(rows.get(callChains.keyOf(record.id, record.call.seq)), record.call.seq)?.since);
    case "Importing":
      return below(rows.get(IMPORT)?.offset);
    default:
      return record.type === "Unchanged";
  }
}
