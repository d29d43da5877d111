import {
  type CallMade,
  CHUNK_SLOTS,
  type ChainVictim,
  callChains,
  claimOf,
  claimRows,
  holeRows,
  joinRuns,
  type MutableRows,
  NO_CHAIN,
  principalRows,
} from "@statekeel/schemas";
import { putInChain, takeFromChain } from "./chain.ts";

export function foldCallMade({ head, id, call, claim }: CallMade, rows: MutableRows): void {
  const key = principalRows.key(id);
  const place = { offset: head.offset, since: head.offset, claimsRequest: claim !== "" };
  const chain = putInChain(callChains, id, call, place, rows.get(key)?.chain ?? NO_CHAIN, rows);
  rows.set(key, { principal: call.principal, chain });
  if (claim) rows.set(claimRows.key(claim), { seq: call.seq });
}

export function foldCallsVictim(victim: ChainVictim, rows: MutableRows): void {
  const { id, chunk, holes } = victim;
  const key = principalRows.key(id);
  const row = rows.get(key);
  const { summary, taken } = takeFromChain(callChains, victim, row?.chain ?? NO_CHAIN, rows);
  rows.set(key, { principal: row && summary.count > 0 ? row.principal : "", chain: summary });
  for (const entry of taken) {
    if (entry.claimsRequest)
      rows.set(claimRows.key(claimOf(id, callChains.unpack("", chunk, entry).request_id)), null);
  }

  // A chunk that is one hole joins its neighbours, so that purged calls cost next to nothing.
  const [hole] = holes;
  if (!hole || Number(hole.to - hole.from) + 1 < CHUNK_SLOTS) return;
  rows.set(callChains.chunks.key(id + chunk), null);
  rows.set(holeRows.key(id), { holes: joinRuns([...(rows.get(holeRows.key(id))?.holes ?? []), hole]) });
}
