import {
  byStart,
  CHAIN_TABLES,
  type ChainVictim,
  type Chunk,
  type ChunkEntry,
  joinRuns,
  type Purged,
  type RowKey,
  type Rows,
  rowsOfChunk,
  runOf,
  stateRows,
  TERMINAL_STATES,
  taskRows,
} from "@statekeel/schemas";
import type { ChunkCandidate, PurgeStep } from "../commands.ts";
import type { Decision } from "./decision.ts";

export function rowsForPurge({ keys = [], tasks = [], chunks = [] }: PurgeStep): RowKey[] {
  return [
    ...keys.map(({ id }) => stateRows.key(id)),
    ...tasks.map(({ id }) => taskRows.key(id)),
    ...chunks.flatMap((chunk): RowKey[] => rowsOfChunk(chunk)),
  ];
}

/** The entries of a chunk that a purge takes: old, and stored before it began. */
export function dueEntries(chunk: Chunk | null, before: bigint, bound: number): ChunkEntry[] {
  return chunk?.entries.filter(({ ts, offset }) => ts < before && offset < bound) ?? [];
}

function chainVictim(
  candidate: ChunkCandidate,
  step: PurgeStep,
  rows: Rows,
): { victim: ChainVictim; count: number } | undefined {
  const { id, of, chunk } = candidate;
  const [summaryKey, chunkKey] = rowsOfChunk(candidate);
  const [row, stored] = [rows.get(summaryKey), rows.get(chunkKey)];
  const due = dueEntries(stored, step.purge.before ?? 0n, step.bound);
  // Events that have a task go only with it.
  if (!row?.chain.head || !stored || due.length === 0 || ("task" in row && row.task)) return undefined;
  const subject = "task" in row ? row.orphanId : row.principal;
  const runs = due.map((entry) => runOf(CHAIN_TABLES[of].chains.unpack(subject, chunk, entry)));
  // An event may be put again where one was purged, so each keeps a hole of its own, with both its hashes.
  const holes = of === "events" ? [...stored.holes, ...runs].sort(byStart) : joinRuns([...stored.holes, ...runs]);
  const slots = due.reduce((mask, { slot }) => mask | (1 << slot), 0);
  return {
    victim: { id, of, chunk, head: row.chain.head, slots, holes },
    count: due.length,
  };
}

/**
 * Takes the candidates that still qualify. Steps are decided one at a time, so two purges that found
 * the same victim cannot both count it.
 */
export function decidePurgeStep(step: PurgeStep, rows: Rows): Decision {
  const { purge, bound, keys = [], tasks = [], chunks = [] } = step;
  const fact: Omit<Purged, "head"> = {
    type: "Purged",
    purge,
    count: 0,
    orphans: 0,
    keys: [],
    tasks: [],
    chains: [],
  };

  for (const victim of keys) {
    const row = rows.get(stateRows.key(victim.id));
    if (!row || row.floor >= victim.bound) continue;
    fact.keys.push(victim);
    if (purge.kind === "history" || (row.offset < victim.bound && row.change === "put")) fact.count++;
  }
  for (const victim of tasks) {
    const row = rows.get(taskRows.key(victim.id));
    const finished =
      row?.task && TERMINAL_STATES.includes(row.task.state) && row.task.updated_at < (purge.before ?? 0n);
    if (!finished || row.touchedAt >= bound) continue;
    fact.count++;
    fact.tasks.push(victim);
  }
  for (const candidate of chunks) {
    const taken = chainVictim(candidate, step, rows);
    if (!taken) continue;
    fact.chains.push(taken.victim);
    fact[candidate.of === "events" ? "orphans" : "count"] += taken.count;
  }

  // A step without candidates puts the purge on record, even if it goes on to find nothing.
  const opening = keys.length + tasks.length + chunks.length === 0;
  const took = fact.keys.length + fact.tasks.length + fact.chains.length > 0;
  return opening || took ? [fact] : { kind: "taken", count: 0, orphans: 0 };
}
