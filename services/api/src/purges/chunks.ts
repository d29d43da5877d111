import type { ChainKind } from "@statekeel/schemas";
import { CHAIN_TABLES, splitChunkId } from "@statekeel/schemas";
import type { Candidates, ChunkCandidate } from "@statekeel/writer";
import { dueEntries } from "@statekeel/writer";
import type { Search } from "./run.ts";

/** The writer checks the digest of each record that it takes, so this bounds a step to a few milliseconds. */
export const CHUNKS_PER_STEP = 40;

/** Those of the chunks that hold something for a purge to take, and how much. */
export async function chunkStep(
  of: ChainKind,
  chunkIds: string[],
  before: bigint,
  { reader, bound, corrections, caller }: Search,
): Promise<{ candidates: Candidates; count: number }> {
  const rows = await reader.rows(chunkIds.map(CHAIN_TABLES[of].chains.chunks.key), bound, caller);
  const chunks: ChunkCandidate[] = [];
  let count = 0;
  for (const [index, row] of rows.entries()) {
    const due = dueEntries(row, { before, bound, corrections }).length;
    if (due > 0) chunks.push({ of, ...splitChunkId(chunkIds[index] as string) });
    count += due;
  }
  return { candidates: { chunks }, count };
}
