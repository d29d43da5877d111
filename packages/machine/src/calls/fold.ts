import type { CallMade, ChainRestarted, ChainVictim, Hole } from "@statekeel/schemas";
import { putInChain, takeFromChain } from "../chains/fold.ts";
import { CHUNK_SLOTS } from "../chains/rows.ts";
import { joinSegments } from "../chains/verify.ts";
import { NO_REQUESTS } from "../core/requests.ts";
import type { MutableRows } from "../core/table.ts";
import { callChains, callRequestRows, holeRows, NO_PRINCIPAL, principalRows, requestKeyOf } from "./rows.ts";

export function foldCallMade({ header, id, call, requestKey }: CallMade, rows: MutableRows): void {
  const key = principalRows.key(id);
  const row = rows.get(key) ?? NO_PRINCIPAL;
  const place = { since: header.offset, hasRequestKey: requestKey !== "", requests: NO_REQUESTS };
  const chain = putInChain(callChains, id, call, header, place, row.chain, rows);
  rows.set(key, { principal: call.principal, chain, ended: row.ended, holedAt: row.holedAt });
  if (requestKey) rows.set(callRequestRows.key(requestKey), { seq: call.seq });
}

export function foldCallsVictim(victim: ChainVictim, offset: number, rows: MutableRows): void {
  const { id, chunk, holes } = victim;
  const key = principalRows.key(id);
  const row = rows.get(key) ?? NO_PRINCIPAL;
  const { summary, taken } = takeFromChain(callChains, victim, row.chain, rows);
  rows.set(key, { ...row, principal: summary.count > 0 ? row.principal : "", chain: summary, holedAt: offset });
  for (const entry of taken) {
    if (entry.hasRequestKey)
      rows.set(callRequestRows.key(requestKeyOf(id, callChains.unpack("", chunk, entry).request_id)), null);
  }

  // A chunk that is one hole joins its neighbours, so that purged calls cost next to nothing.
  const [hole] = holes;
  if (!hole || Number(hole.to - hole.from) + 1 < CHUNK_SLOTS) return;
  rows.set(callChains.chunks.key(id + chunk), null);
  addHoles(id, [hole], rows);
}

export function addHoles(id: string, holes: readonly Hole[], rows: MutableRows): void {
  rows.set(holeRows.key(id), { holes: joinSegments([...(rows.get(holeRows.key(id))?.holes ?? []), ...holes]) });
}

export function foldChainRestarted({ header, id, chunks, ended }: ChainRestarted, rows: MutableRows): void {
  rows.set(principalRows.key(id), { ...NO_PRINCIPAL, ended, holedAt: header.offset });
  rows.set(holeRows.key(id), null);
  for (const chunk of chunks) rows.set(callChains.chunks.key(id + chunk), null);
}
