import type { ChainVictim } from "@statekeel/schemas";
import { foldCallsVictim } from "../calls/fold.ts";
import { holeRows } from "../calls/rows.ts";
import { dueEntries, seqsIn } from "../chains/rows.ts";
import { byStart, joinSegments, segmentOf } from "../chains/verify.ts";
import type { PurgeContext, VictimRules } from "../core/kind.ts";
import type { Rows } from "../core/table.ts";
import { foldEventsVictim } from "../tasks/fold.ts";
import { CHAIN_TABLES, rowsOfChunk } from "./chain-tables.ts";

export type ChainCandidate = Pick<ChainVictim, "id" | "of" | "chunk">;

function chainVictim(candidate: ChainCandidate, rows: Rows, context: PurgeContext): ChainVictim | undefined {
  const { id, of, chunk } = candidate;
  const [summaryKey, chunkKey] = rowsOfChunk(candidate);
  const [row, stored] = [rows.get(summaryKey), rows.get(chunkKey)];
  const due = dueEntries(stored, context);
  // Events that have a task go only with it.
  if (!row?.chain.head || !stored || due.length === 0 || ("task" in row && row.task)) return undefined;
  const subject = "task" in row ? row.orphanId : row.principal;
  const runs = due.map((entry) => segmentOf(CHAIN_TABLES[of].chains.unpack(subject, chunk, entry)));
  // An event may be put again where one was purged, so each keeps a hole of its own, with both its hashes.
  const holes =
    of === "events" ? [...stored.holes, ...runs].sort(byStart) : joinSegments([...stored.holes, ...runs]);
  const slots = due.reduce((mask, { slot }) => mask | (1 << slot), 0);
  const owner = "task" in row ? row.owner : id;
  return { id, of, chunk, head: row.chain.head, slots, holes, digest: context.hashes.digest(subject), owner };
}

/** Some seqs of one chunk: of a principal's calls, or of events that have no task. */
export const CHAIN_VICTIMS: VictimRules<ChainVictim, ChainCandidate> = {
  rowsToDecide: rowsOfChunk,
  decide: chainVictim,
  rowsToFold: (victim) =>
    victim.of === "events" ? rowsOfChunk(victim) : [...rowsOfChunk(victim), holeRows.key(victim.id)],
  fold: (victim, rows, offset) =>
    (victim.of === "events" ? foldEventsVictim : foldCallsVictim)(victim, offset, rows),
  tally: (victim) => ({
    count: 0,
    orphans: 0,
    [victim.of === "events" ? "orphans" : "count"]: seqsIn(victim).length,
  }),
  notice: (victim) => ({ type: victim.of, digest: victim.digest, seqs: seqsIn(victim) }),
};
