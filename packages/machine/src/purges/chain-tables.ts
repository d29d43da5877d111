import type { ChainKind, ChainVictim } from "@statekeel/schemas";
import { callChains, type PrincipalRow, principalRows } from "../calls/rows.ts";
import type { Chunk } from "../chains/rows.ts";
import type { RowKey } from "../core/table.ts";
import { eventChains, type TaskRow, taskRows } from "../tasks/rows.ts";

/** Where each kind of chain keeps its records, and the row that sums it up. */
export const CHAIN_TABLES = {
  events: { stream: "tasks", chains: eventChains, summaries: taskRows },
  calls: { stream: "calls", chains: callChains, summaries: principalRows },
} as const satisfies Record<ChainKind, object>;

/** The two rows that a purge of one chunk reads. */
export function rowsOfChunk({
  of,
  id,
  chunk,
}: Pick<ChainVictim, "of" | "id" | "chunk">): [summary: RowKey<TaskRow | PrincipalRow>, chunk: RowKey<Chunk>] {
  const { chains, summaries } = CHAIN_TABLES[of];
  return [summaries.key(id), chains.chunks.key(id + chunk)];
}
