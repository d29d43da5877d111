import { BIGINT } from "../avro.ts";
import { shortHash } from "../identity.ts";
import type { Call, Hole } from "../records.ts";
import { CHAIN_SUMMARY, type ChainSummary, DIGEST, defineChain, HOLES } from "./chain.ts";
import { defineTable, sortable } from "./table.ts";

/** Index prefix, followed by each principal that has a call. */
export const PRINCIPALS = "P";
/** Index prefix, followed by the time of a chunk's oldest call and then the chunk's id. */
export const CALLS_BY_AGE = "A";

export interface PrincipalRow {
  /** Empty once every call is purged. The row stays, so that the chain goes on from its head. */
  principal: string;
  chain: ChainSummary;
}

export const principalRows = defineTable<PrincipalRow>(
  "p",
  { principal: "string", chain: CHAIN_SUMMARY },
  {
    members: ({ principal }) => (principal ? [PRINCIPALS + principal] : []),
    weight: (row) => row.principal.length,
  },
);

/** The holes that have swallowed whole chunks of a principal's calls. */
export const holeRows = defineTable<{ holes: Hole[] }>(
  "h",
  { holes: HOLES },
  { weight: (row) => 300 * row.holes.length },
);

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
  ({ entries }, id) => {
    if (!entries[0]) return [];
    const oldest = entries.reduce((least, { ts }) => (ts < least ? ts : least), entries[0].ts);
    return [CALLS_BY_AGE + sortable(oldest) + id];
  },
);

/** Which call of a chain first had a request id. */
export const claimRows = defineTable<{ seq: bigint }>("r", { seq: BIGINT });

/** The id of that row, or empty for a call without a request id. */
export function claimOf(id: string, requestId: string): string {
  return requestId && shortHash(id + requestId);
}
