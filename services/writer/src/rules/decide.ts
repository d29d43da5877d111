import {
  CLOCK,
  CLOCK_HISTORY,
  ERASURE,
  eventChains,
  IMPORT,
  INHERITED_SALTS,
  type LogRecord,
  type RowKey,
  type Rows,
  SALT,
  stateRows,
  taskRows,
  versionOf,
} from "@statekeel/schemas";
import type { Command, Outcome, StoreTime } from "../commands.ts";
import { decideAdoption, heirIn, ownRowOf, rowsToAdopt } from "./adoption.ts";
import { decideCallAppend, decideCallRecord, rowsForCall } from "./calls.ts";
import { type Decision, type Next, NOTHING_STORED, type Peek } from "./decision.ts";
import { decideImportMark, decideImportStep, isFenced, rowsForImport } from "./import.ts";
import { decidePurgeStep, rowsForPurge } from "./purge.ts";
import { decideStateWrites } from "./state.ts";
import { decideEventAppend, decideTaskPut } from "./tasks.ts";

/** The rules. They are pure: rows, the next offset and the time go in, and a decision comes out. */

/** The rows of the partition as a whole, which are always loaded. */
export const PARTITION_ROWS: readonly RowKey[] = [IMPORT, ERASURE, SALT, INHERITED_SALTS, CLOCK, CLOCK_HISTORY];

/** The other rows that must be loaded before `decide`. Loading them may show that more are needed. */
export function rowsToDecide(command: Command, rows: Peek): RowKey[] {
  const heir = heirIn(command, rows);
  return heir ? [...ownRows(command, rows), ...rowsToAdopt(heir, rows)] : ownRows(command, rows);
}

function ownRows(command: Command, rows: Peek): RowKey[] {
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
    case "chain.adopt":
      return [ownRowOf(command)];
    case "clock.read":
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

export function decide(command: Command, rows: Rows & Peek, next: Next, time: () => StoreTime): Decision {
  const { offset } = next;
  const job = rows.get(IMPORT)?.job;
  if (job && isFenced(job, command, rows)) return { kind: "importing" };
  const heir = heirIn(command, rows);
  const adoption = heir ? decideAdoption(heir, rows) : NOTHING_STORED;
  if (command.type === "chain.adopt") return adoption;
  if (adoption !== NOTHING_STORED) return { kind: "inherited" };
  switch (command.type) {
    case "clock.read":
      return { kind: "time", ...time() };
    case "state.write":
      return decideStateWrites(command, rows, next);
    case "task.put":
      return decideTaskPut(command, rows, offset);
    case "event.append":
      return decideEventAppend(command, rows, offset);
    case "call.append":
      return decideCallAppend(command, rows);
    case "call.record":
      return decideCallRecord(command, rows, next.time);
    case "purge.step":
      return decidePurgeStep(command, rows);
    case "import.mark":
      return decideImportMark(command, rows);
    case "import.step":
      return decideImportStep(command, rows, next);
  }
}

/** The answer to a command that stored these records, whether just now or in an earlier attempt. */
export function outcomeOf(records: readonly LogRecord[]): Outcome {
  const last = records.at(-1);
  if (last?.type === "Importing") return NOTHING_STORED;
  if (last?.type === "CallMade") return { kind: "recorded", call: last.call };
  if (last?.type === "Purged" && last.purge) return { kind: "taken", count: last.count, orphans: last.orphans };
  return { kind: "stored", versions: records.map(({ head }) => versionOf(head)) };
}
