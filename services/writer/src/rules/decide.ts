import { type LogRecord, type RowKey, type Rows, stateRows } from "@statekeel/schemas";
import type { Command, Outcome } from "../commands.ts";
import type { Decision } from "./decision.ts";
import { decideStateWrites } from "./state.ts";

/** The rules. They are pure: rows and the next offset go in, and a decision comes out. */

/** The rows that must be loaded before `decide`. */
export function rowsToDecide(command: Command): RowKey[] {
  return command.writes.map(({ id }) => stateRows.key(id));
}

export function decide(command: Command, rows: Rows, offset: number): Decision {
  return decideStateWrites(command.writes, rows, offset);
}

/** The answer to a command that stored these records, whether just now or in an earlier attempt. */
export function outcomeOf(records: readonly LogRecord[]): Outcome {
  const versions = records.map((record) => (record.type === "Unchanged" ? record.version : record.head.offset));
  return { kind: "stored", versions };
}
