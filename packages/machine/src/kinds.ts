import type { ExportLine, ImportJob, LogRecord } from "@statekeel/schemas";
import { CALLS } from "./calls/kind.ts";
import type { Ids } from "./core/ids.ts";
import type { ByType, Kind, Placement, Probe, RecordRules, RestoreContext } from "./core/kind.ts";
import { KEYS } from "./keys/kind.ts";
import { PARTITION } from "./partition/kind.ts";
import { PURGES } from "./purges/kind.ts";
import { TASKS } from "./tasks/kind.ts";

/** Every kind of data. What follows does not compile until each record and each line of an export has its rules. */
const KINDS = [KEYS, TASKS, CALLS, PURGES, PARTITION] as const;

type Part = "records" | "commands" | "lines";
type Intersection<Union> = (Union extends unknown ? (one: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;
type Merged<Name extends Part> = Intersection<(typeof KINDS)[number][Name]>;

const merged = <Name extends Part>(part: Name): Merged<Name> =>
  Object.assign({}, ...KINDS.map((kind) => kind[part]));

export type KindCommand = Parameters<Merged<"commands">[keyof Merged<"commands">]["bytes"]>[0];

const RECORDS: ByType<LogRecord, "record"> = merged("records");
const LINES: Kind<never, never, ExportLine, KindCommand>["lines"] = merged("lines");
export const KIND_COMMANDS: ByType<KindCommand, "command"> = merged("commands");

export const rulesOf = (record: Pick<LogRecord, "type">): RecordRules<LogRecord> =>
  RECORDS[record.type] as RecordRules<LogRecord>;

export function placementsOf(line: ExportLine, context: RestoreContext): Placement<KindCommand>[] {
  const restore = LINES[line.type] as (line: ExportLine, context: RestoreContext) => Placement<KindCommand>[];
  return restore(line, context);
}

export function occupancyProbes(job: ImportJob, ids: Ids): Probe[] {
  return KINDS.flatMap((kind) => kind.occupancy(job, ids));
}
