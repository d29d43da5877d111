import {
  type ChainVictim,
  CLOCK_HISTORY,
  type ClockSet,
  callChains,
  ERASURE,
  type ErasureRow,
  eventChains,
  holeRows,
  IMPORT,
  type LogRecord,
  type MutableRows,
  NOTHING_TO_ERASE,
  type Purged,
  principalRows,
  purgeRows,
  type RowKey,
  rowsOfChunk,
  SALT,
  type StateVersion,
  SWEEP_RULES,
  stateRows,
  type Term,
  taskRows,
  termAt,
  termRows,
} from "@statekeel/schemas";
import { foldCallMade, foldCallsVictim, foldChainRestarted } from "./calls.ts";
import { foldKeyVictim, foldStateVersion } from "./state.ts";
import { foldEventsVictim, foldEventVersion, foldTaskVersion, foldTaskVictim } from "./tasks.ts";
import { foldChainTrace, rowsOfTrace } from "./traces.ts";

/**
 * What each record does to the rows. It judges nothing: the writer has, and a new rule must not
 * rejudge old records. The projector folds into the views, and the writer into its own cache.
 *
 * Invariant: folding a log with any of its dead records missing ends in the same rows.
 */

/** A version of a key that keeps no history. */
export const killsPrevious = ({ floor, previous }: StateVersion): boolean => previous >= 0 && floor > previous;

function rowsOfChain(victim: ChainVictim): RowKey[] {
  return victim.of === "events" ? rowsOfChunk(victim) : [...rowsOfChunk(victim), holeRows.key(victim.id)];
}

/** The rows that must be loaded before `fold`. */
export function rowsToFold(record: LogRecord): RowKey[] {
  switch (record.type) {
    case "StateVersion":
      return killsPrevious(record) ? [stateRows.key(record.id), ERASURE] : [stateRows.key(record.id)];
    case "TaskVersion":
      return [taskRows.key(record.id), SALT];
    case "EventVersion":
      return [taskRows.key(record.id), eventChains.keyOf(record.id, record.event.seq)];
    case "CallMade":
      return [principalRows.key(record.id), callChains.keyOf(record.id, record.call.seq)];
    case "Purged":
      return [
        ERASURE,
        ...(record.purge ? [purgeRows.key(record.purge.id)] : []),
        ...record.keys.map(({ id }) => stateRows.key(id)),
        ...record.tasks.map(({ id }) => taskRows.key(id)),
        ...record.chains.flatMap(rowsOfChain),
      ];
    case "Term":
    case "Swept":
    case "ClockSet":
      return [ERASURE];
    case "ChainRestarted":
      return record.chunks.map((chunk) => callChains.chunks.key(record.id + chunk));
    case "ChainTrace":
      return rowsOfTrace(record);
    default:
      return [];
  }
}

function updateErasure(rows: MutableRows, change: Partial<ErasureRow>): void {
  rows.set(ERASURE, { ...(rows.get(ERASURE) ?? NOTHING_TO_ERASE), ...change });
}

function noteKill({ head }: LogRecord, rows: MutableRows): void {
  updateErasure(rows, { killedAt: head.offset, killedTime: head.time });
}

function foldPurged(record: Purged, rows: MutableRows): void {
  const { head, purge, keys, tasks, chains } = record;
  for (const victim of keys) foldKeyVictim(victim, rows);
  for (const victim of tasks) foldTaskVictim(victim, rows);
  for (const victim of chains) {
    if (victim.of === "events") foldEventsVictim(victim, head.offset, rows);
    else foldCallsVictim(victim, head.offset, rows);
  }
  const took = keys.length + tasks.length + chains.length > 0;
  if (took) noteKill(record, rows);
  if (!purge) return;
  if (took)
    updateErasure(rows, {
      purgedAt: head.offset,
      purgedBelow: Math.max(record.bound, rows.get(ERASURE)?.purgedBelow ?? 0),
    });
  const { count = 0, orphans = 0, offset = head.offset } = rows.get(purgeRows.key(purge.id)) ?? {};
  rows.set(purgeRows.key(purge.id), {
    purge,
    offset,
    token: head.token,
    count: count + record.count,
    orphans: orphans + record.orphans,
  });
}

function foldTerm(record: Term, rows: MutableRows): void {
  const { offset, epoch } = record.head;
  if (epoch !== 0) rows.set(termRows.key(termAt(offset)), { epoch });
  // A void record that came after its sweep may hold what was purged.
  if (record.afterVoid && (rows.get(ERASURE)?.killedAt ?? -1) >= 0) noteKill(record, rows);
}

function foldClockSet({ head, corrections, jumps }: ClockSet, rows: MutableRows): void {
  rows.set(CLOCK_HISTORY, { corrections, jumps });
  const { killedTime, sweptTime } = rows.get(ERASURE) ?? NOTHING_TO_ERASE;
  updateErasure(rows, { killedTime: Math.min(killedTime, head.time), sweptTime: Math.min(sweptTime, head.time) });
}

export function fold(record: LogRecord, rows: MutableRows): void {
  switch (record.type) {
    case "StateVersion":
      foldStateVersion(record, rows);
      if (killsPrevious(record)) noteKill(record, rows);
      break;
    case "TaskVersion":
      foldTaskVersion(record, rows);
      break;
    case "EventVersion":
      foldEventVersion(record, rows);
      break;
    case "CallMade":
      foldCallMade(record, rows);
      break;
    case "Purged":
      foldPurged(record, rows);
      break;
    case "Importing":
      rows.set(IMPORT, { offset: record.head.offset, job: record.job });
      break;
    case "Genesis":
      rows.set(SALT, { salt: record.salt });
      break;
    case "Term":
      foldTerm(record, rows);
      break;
    case "ClockSet":
      foldClockSet(record, rows);
      break;
    case "ChainRestarted":
      foldChainRestarted(record, rows);
      break;
    case "ChainTrace":
      foldChainTrace(record, rows);
      break;
    case "Swept":
      if (record.rules < SWEEP_RULES) break;
      updateErasure(
        rows,
        record.cleaned
          ? { cleaned: true }
          : { sweptUpTo: record.upTo, sweptTime: record.head.time, cleaned: false },
      );
      break;
  }
}
