import { BIGINT, type Call, type Hole, type Link } from "@statekeel/schemas";
import { CHAIN_SUMMARY, type ChainSummary, type Chunk, DIGEST, defineChain, HOLES, LINKS } from "../chains/rows.ts";
import { type Ids, shortHash } from "../core/ids.ts";
import type { Cutoff } from "../core/kind.ts";
import { JUST_AFTER, type RowRange } from "../core/ranges.ts";
import { afterSortable, defineIndex, defineTable, type RowKey, sortable } from "../core/table.ts";
import { isDated, writtenBefore } from "../partition/clock.ts";

/** Index prefix, followed by each principal that has a call. */
export const PRINCIPALS = defineIndex("P");
/** Index prefix, followed by the time of a chunk's oldest call and then the chunk's id. */
export const CALLS_BY_AGE = defineIndex("A");
/** The same for the calls that have no time of their own, by the store's time in milliseconds. */
export const UNDATED_CALLS = defineIndex("B");

export interface PrincipalRow {
  /** Empty once every call is purged. The row stays, so that the chain goes on from its head. */
  principal: string;
  chain: ChainSummary;
  /** The chain's head each time that it began again. */
  ended: Link[];
  /** The offset of the last record that changed its holes. */
  holedAt: number;
}

export const NO_PRINCIPAL: PrincipalRow = { principal: "", chain: { count: 0, head: null }, ended: [], holedAt: 0 };

export const principalRows = defineTable<PrincipalRow>(
  "p",
  { principal: "string", chain: CHAIN_SUMMARY, ended: LINKS, holedAt: "long" },
  {
    indexEntries: ({ principal }) => (principal ? [PRINCIPALS + principal] : []),
    weight: (row) => row.principal.length,
  },
);

/** The holes that have swallowed whole chunks of a principal's calls. */
export const holeRows = defineTable<{ holes: Hole[] }>(
  "h",
  { holes: HOLES },
  { weight: (row) => 300 * row.holes.length },
);

function callIndexEntries({ entries }: Chunk, id: string): string[] {
  let [oldest, oldestUndated]: [bigint?, number?] = [];
  for (const { ts, time } of entries) {
    if (!isDated(ts)) oldestUndated = Math.min(time, oldestUndated ?? time);
    else if (oldest === undefined || ts < oldest) oldest = ts;
  }
  const indexEntries = oldest === undefined ? [] : [CALLS_BY_AGE + sortable(oldest) + id];
  if (oldestUndated !== undefined) indexEntries.push(UNDATED_CALLS + sortable(oldestUndated) + id);
  return indexEntries;
}

export const callChains = defineChain<Call>(
  "c",
  "principal",
  {
    server: "string",
    tool: "string",
    outcome: "string",
    reason: "string",
    tool_digest: DIGEST,
    pin_generation: BIGINT,
    request_id: "string",
    prev_hash: DIGEST,
    hash: DIGEST,
  },
  callIndexEntries,
);

/** Which call of a chain first had a request id. */
export const callRequestRows = defineTable<{ seq: bigint }>("r", { seq: BIGINT });

/** The id of that row, or empty for a call without a request id. */
export function requestKeyOf(id: string, requestId: string): string {
  return requestId && shortHash(id + requestId);
}

/** The principals that have a call, after the one named. Their sort keys are their names. */
export function principalsAfter(ids: Ids, last?: string): RowRange<PrincipalRow> {
  return {
    prefixes: [PRINCIPALS],
    from: last === undefined ? "" : last + JUST_AFTER,
    rowKey: (name) => principalRows.key(ids.of(name)),
  };
}

/** The chunks that may have a call older than the cut-off. One may be in both ranges. */
export function callsBefore(cutoff: Cutoff): RowRange<Chunk>[] {
  const rowKey = (sortKey: string): RowKey<Chunk> => callChains.chunks.key(afterSortable(sortKey));
  return [
    { prefixes: [CALLS_BY_AGE], to: sortable(cutoff.before), rowKey },
    { prefixes: [UNDATED_CALLS], to: writtenBefore(cutoff), rowKey },
  ];
}
