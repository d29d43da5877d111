import type { ChainTrace, Link } from "@statekeel/schemas";
import { addHoles } from "../calls/fold.ts";
import { holeRows, NO_PRINCIPAL, principalRows } from "../calls/rows.ts";
import { headAfter } from "../chains/fold.ts";
import { INHERITED_SALTS, inheritedKey } from "../chains/inherited.ts";
import { holesByChunk } from "../chains/rows.ts";
import { joinSegments } from "../chains/verify.ts";
import type { MutableRows, RowKey } from "../core/table.ts";
import { emptiedAt } from "../tasks/fold.ts";
import { eventChains, taskRows } from "../tasks/rows.ts";

export function rowsOfTrace({ of, id, salt }: Pick<ChainTrace, "of" | "id" | "salt">): RowKey[] {
  if (salt) return [INHERITED_SALTS, inheritedKey(of, id)];
  return of === "calls" ? [principalRows.key(id), holeRows.key(id)] : [taskRows.key(id)];
}

const longer = (a: Link[], b: Link[]): Link[] => (a.length > b.length ? a : b);

function inherit({ of, id, salt, holes, ended }: ChainTrace, rows: MutableRows): void {
  if (holes.length + ended.length === 0) return;
  const salts = rows.get(INHERITED_SALTS)?.salts ?? [];
  if (!salts.includes(salt)) rows.set(INHERITED_SALTS, { salts: [...salts, salt] });
  const before = rows.get(inheritedKey(of, id)) ?? { holes: [], ended: [] };
  const all = [...before.holes.filter((old) => !holes.some(({ from }) => from === old.from)), ...holes];
  rows.set(inheritedKey(of, id), {
    holes: of === "calls" ? joinSegments(all) : all,
    ended: longer(before.ended, ended),
  });
}

function traceCalls({ header, id, holes, ended }: ChainTrace, rows: MutableRows): void {
  const row = rows.get(principalRows.key(id)) ?? NO_PRINCIPAL;
  const chain = { ...row.chain, head: headAfter(row.chain.head, holes) };
  rows.set(principalRows.key(id), { ...row, chain, ended: longer(row.ended, ended), holedAt: header.offset });
  if (holes.length > 0) addHoles(id, holes, rows);
}

/** Only a task id that has nothing yet adopts a chain. */
function traceEvents({ header, id, holes }: ChainTrace, rows: MutableRows): void {
  rows.set(taskRows.key(id), { ...emptiedAt(header.offset), chain: { count: 0, head: headAfter(null, holes) } });
  for (const [chunk, some] of holesByChunk(holes))
    rows.set(eventChains.chunks.key(id + chunk), { entries: [], holes: some });
}

export function foldChainTrace(trace: ChainTrace, rows: MutableRows): void {
  if (trace.salt) inherit(trace, rows);
  else if (trace.of === "calls") traceCalls(trace, rows);
  else traceEvents(trace, rows);
  for (const id of trace.adopts) rows.set(inheritedKey(trace.of, id), null);
}
