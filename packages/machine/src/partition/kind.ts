import type {
  ClockSet,
  ExportLine,
  FormatRaised,
  Genesis,
  Importing,
  ImportJob,
  Retried,
  Swept,
  Term,
  Unchanged,
} from "@statekeel/schemas";
import { type Decision, NOTHING_STORED } from "../core/decision.ts";
import { type Kind, noRows } from "../core/kind.ts";
import { type MutableRows, type Rows, sortable } from "../core/table.ts";
import { CLOCK_HISTORY } from "./clock.ts";
import { ERASURE, NOTHING_TO_ERASE, notePurge, SWEEP_RULES, updateErasure } from "./erasure.ts";
import { IMPORT } from "./import-job.ts";
import { foldRetried, RETRIES } from "./repeats.ts";
import { FORMAT, SALT, termRows } from "./rows.ts";

/** Opens an import, or ends it. */
export interface ImportMark {
  type: "import.mark";
  /** Null stands for any. */
  id: string | null;
  to: ImportJob | "closing" | null;
}

function decideImportMark({ id, to }: ImportMark, rows: Rows): Decision {
  const job = rows.get(IMPORT)?.job ?? null;
  if (job && id !== null && job.id !== id) return { kind: "importing" };
  const next = to === "closing" ? job && { ...job, closing: true } : to && (job ?? to);
  return next === job ? NOTHING_STORED : [{ type: "Importing", job: next }];
}

function foldTerm(record: Term, rows: MutableRows): void {
  const { offset, epoch } = record.header;
  if (epoch !== 0) rows.set(termRows.key(sortable(offset)), { epoch });
  // A void record that came after its sweep may hold what was purged.
  if (record.afterVoid && (rows.get(ERASURE)?.lastPurgeAt ?? -1) >= 0) notePurge(record, rows);
}

function foldClockSet({ header, corrections, jumps }: ClockSet, rows: MutableRows): void {
  rows.set(CLOCK_HISTORY, { corrections, jumps });
  const { lastPurgeTime, sweptTime } = rows.get(ERASURE) ?? NOTHING_TO_ERASE;
  updateErasure(rows, {
    lastPurgeTime: Math.min(lastPurgeTime, header.time),
    sweptTime: Math.min(sweptTime, header.time),
  });
}

function foldSwept({ header, rules, cleaned, upTo }: Swept, rows: MutableRows): void {
  if (rules >= SWEEP_RULES)
    updateErasure(rows, cleaned ? { cleaned } : { sweptUpTo: upTo, sweptTime: header.time, cleaned });
}

function foldGenesis({ salt, format }: Genesis, rows: MutableRows): void {
  rows.set(SALT, { salt });
  rows.set(FORMAT, { format });
}

export type PartitionCommand = ImportMark | { type: "clock.read" };

const local = { lifetime: "permanent", content: "local" } as const;
const structure = { lifetime: "permanent", content: "structure" } as const;
const small = {
  rowsToDecide: noRows,
  outcome: () => NOTHING_STORED,
  bytes: () => 512,
  layersToDecide: null,
  isLocked: () => false,
  chain: null,
};

/** What a partition records about itself. */
export const PARTITION: Kind<
  Genesis | FormatRaised | Term | ClockSet | Swept | Importing | Retried | Unchanged,
  PartitionCommand,
  ExportLine & { type: "header" | "manifest" }
> = {
  records: {
    Genesis: { rowsToFold: noRows, fold: foldGenesis, ...local },
    FormatRaised: { rowsToFold: noRows, fold: ({ format }, rows) => rows.set(FORMAT, { format }), ...local },
    Term: { rowsToFold: () => [ERASURE], fold: foldTerm, ...structure },
    ClockSet: { rowsToFold: () => [ERASURE], fold: foldClockSet, ...structure },
    Swept: { rowsToFold: () => [ERASURE], fold: foldSwept, ...local },
    Retried: { rowsToFold: () => [RETRIES], fold: foldRetried, ...local },
    Unchanged: { rowsToFold: noRows, fold: () => {}, lifetime: "transient", content: "local" },
    Importing: {
      rowsToFold: noRows,
      fold: ({ header, job }, rows) => rows.set(IMPORT, { offset: header.offset, job }),
      lifetime: { rowKey: () => IMPORT, floor: (_, rows) => rows.get(IMPORT)?.offset },
      content: "local",
    },
  },
  commands: {
    "clock.read": { ...small, decide: (_command, _rows, next) => ({ kind: "time", ...next.readClock() }) },
    "import.mark": { ...small, decide: decideImportMark },
  },
  lines: { header: () => [], manifest: () => [] },
  occupancy: () => [],
};
