import type { ChainVictim, Header, Hole, Link } from "@statekeel/schemas";
import type { MutableRows } from "../core/table.ts";
import { isDated } from "../partition/clock.ts";
import { type ChainSummary, type ChainTable, type Chunk, type ChunkEntry, slotOf } from "./rows.ts";

const EMPTY_CHUNK: Chunk = { entries: [], holes: [] };

export function higher(head: Link | null, other: Link): Link {
  return head && head.seq > other.seq ? head : { seq: other.seq, hash: other.hash };
}

export const headAfter = (head: Link | null, holes: readonly Hole[]): Link | null =>
  holes.reduce((highest, { to, hash }) => higher(highest, { seq: to, hash }), head);

/** An event may be put again where one was purged. */
export const holesAfterPut = (holes: readonly Hole[], seq: bigint): Hole[] =>
  holes.filter(({ from }) => from !== seq);

/** Stores an item in its chunk, in place of any item or hole with its seq, and returns the chain's new summary. */
export function putInChain<Item extends Link & { ts: bigint }>(
  table: ChainTable<Item>,
  id: string,
  item: Item,
  { offset, time }: Header,
  { since, hasRequestKey, requests }: Pick<ChunkEntry, "since" | "hasRequestKey" | "requests">,
  summary: ChainSummary,
  rows: MutableRows,
): ChainSummary {
  const key = table.keyOf(id, item.seq);
  const before = rows.get(key) ?? EMPTY_CHUNK;
  const slot = slotOf(item.seq);
  const entries = before.entries.filter((entry) => entry.slot !== slot);
  const place = entries.findLastIndex((entry) => entry.slot < slot) + 1;
  entries.splice(place, 0, {
    slot,
    offset,
    since,
    hasRequestKey,
    requests,
    ts: item.ts,
    time: isDated(item.ts) ? 0 : time,
    body: table.pack(item),
  });
  rows.set(key, { entries, holes: holesAfterPut(before.holes, item.seq) });
  return { count: summary.count + entries.length - before.entries.length, head: higher(summary.head, item) };
}

/** Takes a purge's victims out of their chunk. Any of them may be missing already, if the log has dropped it. */
export function takeFromChain<Item>(
  table: ChainTable<Item>,
  { id, chunk, slots, holes, head }: ChainVictim,
  summary: ChainSummary,
  rows: MutableRows,
): { summary: ChainSummary; taken: ChunkEntry[] } {
  const key = table.chunks.key(id + chunk);
  const { entries } = rows.get(key) ?? EMPTY_CHUNK;
  const taken = entries.filter(({ slot }) => slots & (1 << slot));
  rows.set(key, { entries: entries.filter((entry) => !taken.includes(entry)), holes });
  return { summary: { count: summary.count - taken.length, head: higher(summary.head, head) }, taken };
}
