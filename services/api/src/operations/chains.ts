import {
  byStart,
  CHUNK_SLOTS,
  type ChainTable,
  ChainWalk,
  type Chunk,
  chunksOf,
  type RowKey,
  segmentOf,
  seqAt,
} from "@statekeel/machine";
import {
  type Call,
  type Hole,
  INTEGER_MAX,
  type Input,
  type Link,
  type Output,
  type TaskEvent,
} from "@statekeel/schemas";
import type { Scan } from "../store/scan.ts";
import { gather, limitOf, pageOf, sortKeyIn } from "./paging.ts";

/** What lists and checks of events and of calls share. */

export interface Chain<Item> {
  table: ChainTable<Item>;
  id: string;
  /** Its task id or principal. */
  subject: string;
  scan: Scan;
}

const CHUNKS_PER_STEP = 64;

export async function listChain<Item extends Link>(
  { table, id, subject, scan }: Chain<Item>,
  page: Omit<Input<"calls.list">, "principal">,
): Promise<{ items: Item[]; cursor: string | undefined }> {
  const limit = limitOf(page);
  const reverse = page.order === "newest";
  const last = sortKeyIn("chain", page, /^\d{1,19}$/);
  const first =
    last === undefined ? (page.from_seq ?? (reverse ? INTEGER_MAX : 0n)) : BigInt(last) + (reverse ? -1n : 1n);
  const step = Math.min(CHUNKS_PER_STEP, Math.ceil(limit / CHUNK_SLOTS) + 2);
  const found = await gather(
    scan.entries(chunksOf(table, id, first, reverse), step),
    limit,
    scan.caller,
    (chunks) =>
      chunks.flatMap(({ sortKey, row: { entries } }) =>
        (reverse ? entries.toReversed() : entries).flatMap((entry) => {
          const item = table.unpack(subject, sortKey, entry);
          return (reverse ? item.seq <= first : item.seq >= first)
            ? [{ sortKey: String(item.seq), item, bytes: 200 + entry.body.length }]
            : [];
        }),
      ),
  );
  return pageOf("chain", [found], limit);
}

/**
 * Walks a chain up to the head that it had at the start, so appends meanwhile leave no false gap. A
 * purge meanwhile moves records into `holesKey`'s row, which is read together with each step's chunks.
 */
export async function verifyChain<Item extends Call | TaskEvent>(
  { table, id, subject, scan }: Chain<Item>,
  head: Link | null,
  holesKey: RowKey<{ holes: Hole[] }> | undefined,
): Promise<Output<"calls.verify">> {
  const walk = new ChainWalk();
  const range = chunksOf(table, id);
  const takeUpTo = async (last: bigint, numbers: string[]): Promise<void> => {
    const keys = [...numbers.map(range.rowKey), ...(holesKey ? [holesKey] : [])];
    const rows = await scan.rows<Partial<Chunk>>(keys);
    const runs = rows.flatMap((row, index) => [
      ...(row?.entries ?? []).map((entry) => ({
        ...segmentOf(table.unpack(subject, numbers[index] as string, entry)),
        stored: true,
      })),
      ...(row?.holes ?? [])
        .filter(({ from, to }) => to >= walk.expected || from === 0n)
        .map((hole) => ({ ...hole, stored: false })),
    ]);
    for (const run of runs.sort(byStart)) if (run.from <= last) walk.take(run, run.stored);
  };

  if (head) {
    for await (const numbers of scan.sortKeys(range, CHUNKS_PER_STEP)) {
      const last = seqAt(numbers.at(-1) as string, CHUNK_SLOTS - 1);
      await takeUpTo(last < head.seq ? last : head.seq, numbers);
      if (walk.flaw || last >= head.seq) break;
    }
    if (!walk.flaw && walk.expected <= head.seq) await takeUpTo(head.seq, []);
    walk.finish(head);
  }
  return { ok: !walk.flaw, count: walk.count, purged: walk.purged || undefined, ...walk.flaw };
}
