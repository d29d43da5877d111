import { correctedTime, coversAll, type PurgeRow, purgesBefore } from "@statekeel/machine";
import { STREAMS } from "@statekeel/schemas";
import { seesPurge } from "../../access/token.ts";
import type { Handler } from "../../store/handler.ts";
import { Scan } from "../../store/scan.ts";
import { gather, limitOf, pageOf, sortKeyIn, stepFor } from "../paging.ts";

/** Each partition knows what a purge took from it. The list adds those up. */
export const listPurges: Handler<"purges.list"> = async (store, input, caller) => {
  const limit = limitOf(input);
  const range = purgesBefore(sortKeyIn("purges", input));
  const isShown = ({ token, purge }: PurgeRow): boolean => seesPurge(caller.token, token, purge.time);
  const parts = STREAMS.flatMap((stream) => store.partitions(stream)).map(async ({ reader }) => {
    const [scan, corrections] = await Promise.all([
      Scan.begin(reader, caller, coversAll),
      reader.corrections(caller),
    ]);
    const corrected = (row: PurgeRow): PurgeRow => ({
      ...row,
      purge: { ...row.purge, time: correctedTime(corrections, { offset: row.offset, time: row.purge.time }) },
    });
    return gather(scan.entries(range, stepFor(limit)), limit, caller, (entries) =>
      entries.filter(({ row }) => isShown(row)).map(({ id, row }) => ({ sortKey: id, item: corrected(row) })),
    );
  });

  const sums = new Map<string, PurgeRow>();
  for (const { sortKey, item } of (await Promise.all(parts)).flat()) {
    const { count = 0, orphans = 0 } = sums.get(sortKey) ?? {};
    sums.set(sortKey, { ...item, count: count + item.count, orphans: orphans + item.orphans });
  }
  const { items, cursor } = pageOf(
    "purges",
    Array.from(sums, ([sortKey, item]) => [{ sortKey, item }]),
    limit,
    true,
  );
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
};
