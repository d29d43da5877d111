import {
  type ChainVictim,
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
  type StateVersion,
  stateRows,
  taskRows,
} from "@statekeel/schemas";
import { foldCallMade, foldCallsVictim } from "./calls.ts";
import { foldKeyVictim, foldStateVersion } from "./state.ts";
import { foldEventsVictim, foldEventVersion, foldTaskVersion, foldTaskVictim } from "./tasks.ts";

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
      return [taskRows.key(record.id)];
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
    case "Swept":
      return [ERASURE];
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
    else foldCallsVictim(victim, rows);
  }
  if (keys.length + tasks.length + chains.length > 0) noteKill(record, rows);
  if (!purge) return;
  const { count = 0, orphans = 0 } = rows.get(purgeRows.key(purge.id)) ?? {};
  rows.set(purgeRows.key(purge.id), {
    purge,
    token: head.token,
    count: count + record.count,
    orphans: orphans + record.orphans,
  });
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
    case "Swept":
      updateErasure(
        rows,
        record.cleaned
          ? { cleaned: true }
          : { sweptUpTo: record.upTo, sweptTime: record.head.time, cleaned: false },
      );
      break;
  }
}
