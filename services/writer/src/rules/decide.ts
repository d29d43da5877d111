import {
  eventChains,
  IMPORT,
  type LogRecord,
  type RowKey,
  type Rows,
  stateRows,
  taskRows,
} from "@statekeel/schemas";
import type { Command, Outcome } from "../commands.ts";
import { decideCallAppend, decideCallRecord, rowsForCall } from "./calls.ts";
import type { Decision, Peek } from "./decision.ts";
import { decideImportMark, decideImportStep, isFenced, rowsForImport } from "./import.ts";
import { decidePurgeStep, rowsForPurge } from "./purge.ts";
import { decideStateWrites } from "./state.ts";
import { decideEventAppend, decideTaskPut } from "./tasks.ts";

/** The rules. They are pure: rows and the next offset go in, and a decision comes out. */

/** The rows that must be loaded before `decide`, besides `IMPORT`. Loading them may show that more are needed. */
export function rowsToDecide(command: Command, rows: Peek): RowKey[] {
  switch (command.type) {
    case "state.write":
      return command.writes.map(({ id }) => stateRows.key(id));
    case "task.put":
      return [taskRows.key(command.id)];
    case "event.append":
      return [taskRows.key(command.id), eventChains.keyOf(command.id, command.event.seq)];
    case "call.append":
    case "call.record":
      return rowsForCall(command, rows);
    case "purge.step":
      return rowsForPurge(command);
    case "import.mark":
      return [];
    case "import.step":
      return rowsForImport(command);
  }
}

/** The chain that a call extends. Which rows a call needs depends on the calls to that chain decided before it. */
export function chainOf(command: Command): string | undefined {
  return command.type === "call.append" || command.type === "call.record" ? command.id : undefined;
}

export function decide(command: Command, rows: Rows, offset: number): Decision {
  const job = rows.get(IMPORT)?.job;
  if (job && isFenced(job, command, rows)) return { kind: "importing" };
  switch (command.type) {
    case "state.write":
      return decideStateWrites(command.writes, rows, offset);
    case "task.put":
      return decideTaskPut(command, rows, offset);
    case "event.append":
      return decideEventAppend(command, rows, offset);
    case "call.append":
      return decideCallAppend(command, rows);
    case "call.record":
      return decideCallRecord(command, rows);
    case "purge.step":
      return decidePurgeStep(command, rows);
    case "import.mark":
      return decideImportMark(command, rows);
    case "import.step":
      return decideImportStep(command, rows, offset);
  }
}

/** The answer to a command that stored these records, whether just now or in an earlier attempt. */
export function outcomeOf(records: readonly LogRecord[]): Outcome {
  const [first] = records;
  if (records.at(-1)?.type === "Importing") return { kind: "stored", versions: [] };
  if (first?.type === "CallMade") return { kind: "recorded", call: first.call };
  if (first?.type === "Purged") return { kind: "taken", count: first.count, orphans: first.orphans };
  const versions = records.map((record) => (record.type === "Unchanged" ? record.version : record.head.offset));
  return { kind: "stored", versions };
}
