import {
  correctedTime,
  coversAll,
  type Input,
  type Output,
  type PurgeRow,
  purgeRows,
  STREAMS,
} from "@statekeel/schemas";
import { seesPurge } from "../access/token.ts";
import { checkFence } from "../archive/fence.ts";
import { gather, limitOf, memberSteps, pageOf, placeOf, stepFor } from "../operations/paging.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { correctionsIn } from "../store/time.ts";

/** Each partition knows what a purge took from it. The list adds those up. */
export async function listPurges(
  store: Store,
  input: Input<"purges.list">,
  caller: Caller,
): Promise<Output<"purges.list">> {
  const limit = limitOf(input);
  const range = { prefix: purgeRows.key(""), to: placeOf("purges", input), reverse: true };
  const isShown = ({ token, purge }: PurgeRow): boolean => seesPurge(caller.token, token, purge.time);
  const parts = STREAMS.flatMap((stream) => store.partitions(stream)).map(async ({ reader }) => {
    const [end, corrections] = await Promise.all([reader.end(caller), correctionsIn(reader, caller)]);
    const corrected = (row: PurgeRow): PurgeRow => ({
      ...row,
      purge: { ...row.purge, time: correctedTime(corrections, { offset: row.offset, time: row.purge.time }) },
    });
    return gather(memberSteps(reader, range, end, caller, stepFor(limit)), limit, caller, async (ids) => {
      const rows = await reader.rows(ids.map(purgeRows.key), end, caller);
      return rows.flatMap((row) => (row && isShown(row) ? [{ place: row.purge.id, item: corrected(row) }] : []));
    });
  });

  const sums = new Map<string, PurgeRow>();
  for (const { place, item } of (await Promise.all(parts)).flat()) {
    const { count = 0, orphans = 0 } = sums.get(place) ?? {};
    sums.set(place, { ...item, count: count + item.count, orphans: orphans + item.orphans });
  }
  const { items, cursor } = pageOf(
    "purges",
    Array.from(sums, ([place, item]) => [{ place, item }]),
    limit,
    true,
  );
  checkFence(caller, coversAll);
  const purges = items.map(({ purge, token, count, orphans }) => ({
    time: new Date(purge.time).toISOString(),
    token,
    kind: purge.kind,
    before: purge.before ?? undefined,
    count: BigInt(count),
    orphans: orphans > 0 ? BigInt(orphans) : undefined,
    retention: purge.retention || undefined,
  }));
  return { purges, cursor };
}
