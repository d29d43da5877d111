import type { ChainKind, ChainVictim } from "../records.ts";
import type { PrincipalRow } from "./calls.ts";
import { callChains, principalRows } from "./calls.ts";
import type { Chunk } from "./chain.ts";
import type { RowKey } from "./table.ts";
import type { TaskRow } from "./tasks.ts";
import { eventChains, taskRows } from "./tasks.ts";

/** Where each kind of chain keeps its records, and the row that sums it up. */
export const CHAIN_TABLES = {
  events: { chains: eventChains, summaries: taskRows },
  calls: { chains: callChains, summaries: principalRows },
} satisfies Record<ChainKind, object>;

/** The two rows that a purge of one chunk reads. */
export function rowsOfChunk({
  of,
  id,
  chunk,
}: Pick<ChainVictim, "of" | "id" | "chunk">): [summary: RowKey<TaskRow | PrincipalRow>, chunk: RowKey<Chunk>] {
  const { chains, summaries } = CHAIN_TABLES[of];
  return [summaries.key(id), chains.chunks.key(id + chunk)];
}
