import { type Candidates, type Chunk, type Cutoff, dueEntries, splitChunkId } from "@statekeel/machine";
import type { ChainKind } from "@statekeel/schemas";

/** The writer checks the digest of each record that it takes, so this bounds a step to a few milliseconds. */
export const CHUNKS_PER_STEP = 40;

/** Those of the chunks that hold something for a purge to take, and how much. */
export function chunkStep(
  of: ChainKind,
  chunks: { id: string; row: Chunk | null }[],
  cutoff: Cutoff,
): { candidates: Candidates; count: number } {
  const due = chunks
    .map(({ id, row }) => ({ id, count: dueEntries(row, cutoff).length }))
    .filter(({ count }) => count > 0);
  return {
    candidates: { chains: due.map(({ id }) => ({ of, ...splitChunkId(id) })) },
    count: due.reduce((sum, { count }) => sum + count, 0),
  };
}
