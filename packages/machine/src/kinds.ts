import type { ExportLine, ImportJob, LogRecord } from "@statekeel/schemas";
import type { CallAppend, CallRecord } from "./calls/decide.ts";
import { CALLS } from "./calls/kind.ts";
import type { Ids } from "./core/ids.ts";
import type { ByType, Kind, Placement, Probe, RecordRules, RestoreContext } from "./core/kind.ts";
import type { StateRestore, StateWrites } from "./keys/decide.ts";
import { KEYS } from "./keys/kind.ts";
import { PARTITION, type PartitionCommand } from "./partition/kind.ts";
import { PURGES, type PurgeCommand } from "./purges/kind.ts";
import type { EventAppend, TaskPut } from "./tasks/decide.ts";
import { TASKS } from "./tasks/kind.ts";

/** Every kind of data. A new one is added to each of these, and the compiler says so. */

export type KindCommand =
  StateWrites | StateRestore | TaskPut | EventAppend | CallAppend | CallRecord | PurgeCommand | PartitionCommand;

const RECORDS: ByType<LogRecord, "record"> = {
  ...KEYS.records,
  ...TASKS.records,
  ...CALLS.records,
  ...PURGES.records,
  ...PARTITION.records,
};
export const WRITES: ByType<KindCommand, "command"> = {
  ...KEYS.commands,
  ...TASKS.commands,
  ...CALLS.commands,
  ...PURGES.commands,
  ...PARTITION.commands,
};
const LINES: Kind<never, never, ExportLine, KindCommand>["lines"] = {
  ...KEYS.lines,
  ...TASKS.lines,
  ...CALLS.lines,
  ...PURGES.lines,
  ...PARTITION.lines,
};

export const rulesOf = (record: Pick<LogRecord, "type">): RecordRules<LogRecord> => RECORDS[record.type];

export function placementsOf(line: ExportLine, context: RestoreContext): Placement<KindCommand>[] {
  const restore = LINES[line.type] as (line: ExportLine, context: RestoreContext) => Placement<KindCommand>[];
  return restore(line, context);
}

export function occupancyProbes(job: ImportJob, ids: Ids): Probe[] {
  return [KEYS, TASKS, CALLS, PURGES, PARTITION].flatMap((kind) => kind.occupancy(job, ids));
}
