import {
  ageOf,
  byStart,
  CHAIN_TABLES,
  type ChainVictim,
  type Chunk,
  type ChunkEntry,
  CLOCK_HISTORY,
  type Correction,
  ERASURE,
  joinRuns,
  type RowKey,
  type Rows,
  rowsOfChunk,
  runOf,
  stateRows,
  type TaskRow,
  TERMINAL_STATES,
  taskRows,
} from "@statekeel/schemas";
import type { ChunkCandidate, PurgeStep } from "../commands.ts";
import type { Decision } from "./decision.ts";
import { emptyPurge, Victims } from "./victims.ts";

export function rowsForPurge({ keys = [], tasks = [], chunks = [] }: PurgeStep): RowKey[] {
  return [
    ...keys.map(({ id }) => stateRows.key(id)),
    ...tasks.map(({ id }) => taskRows.key(id)),
    ...chunks.flatMap((chunk): RowKey[] => rowsOfChunk(chunk)),
  ];
}

/** What a purge takes from a partition: what is older than `before`, and was stored below `bound`. */
export interface Cutoff {
  before: bigint;
  bound: number;
  corrections: readonly Correction[];
}

export function dueEntries(chunk: Chunk | null, { before, bound, corrections }: Cutoff): ChunkEntry[] {
  return (
    chunk?.entries.filter((entry) => entry.offset < bound && ageOf(entry.ts, entry, corrections) < before) ?? []
  );
}

export function isTaskDue(row: TaskRow | null, { before, bound, corrections }: Cutoff): boolean {
  if (!row?.task || !TERMINAL_STATES.includes(row.task.state)) return false;
  return row.touchedAt < bound && ageOf(row.task.updated_at, row, corrections) < before;
}

function chainVictim(
  candidate: ChunkCandidate,
  cutoff: Cutoff,
  victims: Victims,
  rows: Rows,
): { victim: ChainVictim; count: number } | undefined {
  const { id, of, chunk } = candidate;
  const [summaryKey, chunkKey] = rowsOfChunk(candidate);
  const [row, stored] = [rows.get(summaryKey), rows.get(chunkKey)];
  const due = dueEntries(stored, cutoff);
  // Events that have a task go only with it.
  if (!row?.chain.head || !stored || due.length === 0 || ("task" in row && row.task)) return undefined;
  const subject = "task" in row ? row.orphanId : row.principal;
  const runs = due.map((entry) => runOf(CHAIN_TABLES[of].chains.unpack(subject, chunk, entry)));
  // An event may be put again where one was purged, so each keeps a hole of its own, with both its hashes.
  const holes = of === "events" ? [...stored.holes, ...runs].sort(byStart) : joinRuns([...stored.holes, ...runs]);
  const slots = due.reduce((mask, { slot }) => mask | (1 << slot), 0);
  return {
    victim: {
      id,
      of,
      chunk,
      head: row.chain.head,
      slots,
      holes,
      digest: victims.digest(subject),
      owner: "task" in row ? row.owner : id,
    },
    count: due.length,
  };
}

/**
 * Takes the candidates that still qualify. Steps are decided one at a time, so two purges that found
 * the same victim cannot both count it.
 */
export function decidePurgeStep(step: PurgeStep, rows: Rows): Decision {
  const { purge, bound, keys = [], tasks = [], chunks = [] } = step;
  const fact = { ...emptyPurge(), purge, bound, previous: rows.get(ERASURE)?.purgedAt ?? -1 };
  const cutoff = { before: purge.before ?? 0n, bound, corrections: rows.get(CLOCK_HISTORY)?.corrections ?? [] };
  const victims = new Victims(rows);

  for (const candidate of keys) {
    const row = rows.get(stateRows.key(candidate.id));
    if (!row?.key || row.floor >= candidate.bound) continue;
    const whole = row.offset < candidate.bound;
    const counted = purge.kind === "history" || (whole && row.change === "put");
    fact.keys.push(victims.key(row.key, { ...candidate, whole, counted }));
    if (counted) fact.count++;
  }
  for (const candidate of tasks) {
    const row = rows.get(taskRows.key(candidate.id));
    if (!row?.task || !isTaskDue(row, cutoff)) continue;
    fact.count++;
    fact.tasks.push({ ...candidate, digest: victims.digest(row.task.task_id), owner: row.owner });
  }
  for (const candidate of chunks) {
    const taken = chainVictim(candidate, cutoff, victims, rows);
    if (!taken) continue;
    fact.chains.push(taken.victim);
    fact[candidate.of === "events" ? "orphans" : "count"] += taken.count;
  }

  // A step without candidates puts the purge on record, even if it goes on to find nothing.
  const opening = keys.length + tasks.length + chunks.length === 0;
  const took = fact.keys.length + fact.tasks.length + fact.chains.length > 0;
  return opening || took ? [fact] : { kind: "taken", count: 0, orphans: 0 };
}
