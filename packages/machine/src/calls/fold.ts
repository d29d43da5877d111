import type { CallMade, ChainRestarted, ChainVictim, Hole } from "@statekeel/schemas";
import { putInChain, takeFromChain } from "../chains/fold.ts";
import { CHUNK_SLOTS } from "../chains/rows.ts";
import { joinRuns } from "../chains/verify.ts";
import { NO_REQUESTS } from "../core/requests.ts";
import type { MutableRows } from "../core/table.ts";
import { callChains, claimOf, claimRows, holeRows, NO_PRINCIPAL, principalRows } from "./rows.ts";

export function foldCallMade({ head, id, call, claim }: CallMade, rows: MutableRows): void {
  const key = principalRows.key(id);
  const row = rows.get(key) ?? NO_PRINCIPAL;
  const place = { since: head.offset, claimsRequest: claim !== "", requests: NO_REQUESTS };
  const chain = putInChain(callChains, id, call, head, place, row.chain, rows);
  rows.set(key, { principal: call.principal, chain, ended: row.ended, holedAt: row.holedAt });
  if (claim) rows.set(claimRows.key(claim), { seq: call.seq });
}

export function foldCallsVictim(victim: ChainVictim, offset: number, rows: MutableRows): void {
  const { id, chunk, holes } = victim;
  const key = principalRows.key(id);
  const row = rows.get(key) ?? NO_PRINCIPAL;
  const { summary, taken } = takeFromChain(callChains, victim, row.chain, rows);
  rows.set(key, { ...row, principal: summary.count > 0 ? row.principal : "", chain: summary, holedAt: offset });
  for (const entry of taken) {
    if (entry.claimsRequest)
      rows.set(claimRows.key(claimOf(id, callChains.unpack("", chunk, entry).request_id)), null);
  }

  // A chunk that is one hole joins its neighbours, so that purged calls cost next to nothing.
  const [hole] = holes;
  if (!hole || Number(hole.to - hole.from) + 1 < CHUNK_SLOTS) return;
  rows.set(callChains.chunks.key(id + chunk), null);
  addHoles(id, [hole], rows);
}

export function addHoles(id: string, holes: readonly Hole[], rows: MutableRows): void {
  rows.set(holeRows.key(id), { holes: joinRuns([...(rows.get(holeRows.key(id))?.holes ?? []), ...holes]) });
}

export function foldChainRestarted({ head, id, chunks, ended }: ChainRestarted, rows: MutableRows): void {
  rows.set(principalRows.key(id), { ...NO_PRINCIPAL, ended, holedAt: head.offset });
  rows.set(holeRows.key(id), null);
  for (const chunk of chunks) rows.set(callChains.chunks.key(id + chunk), null);
}
