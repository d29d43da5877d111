import type { ChunkEntry, Input } from "@statekeel/schemas";
import {
  byStart,
  type Call,
  CHUNK_SLOTS,
  type ChainTable,
  ChainWalk,
  type Chunk,
  chunkOf,
  type Hole,
  INTEGER_MAX,
  type Link,
  type Output,
  type RowKey,
  runOf,
  seqAt,
  type TaskEvent,
} from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import { gather, JUST_AFTER, limitOf, memberSteps, pageOf, placeOf } from "./paging.ts";

/** What lists and checks of events and of calls share. */
export interface Chain<Item> {
  table: ChainTable<Item>;
  reader: Reader;
  id: string;
  /** Its task id or principal. */
  subject: string;
}

const CHUNKS_PER_STEP = 64;

export async function listChain<Item extends Link>(
  { table, reader, id, subject }: Chain<Item>,
  page: Omit<Input<"calls.list">, "principal">,
  caller: Caller,
): Promise<{ items: Item[]; cursor: string | undefined }> {
  const limit = limitOf(page);
  const reverse = page.order === "newest";
  const last = placeOf("chain", page, /^\d{1,19}$/);
  const first =
    last === undefined ? (page.from_seq ?? (reverse ? INTEGER_MAX : 0n)) : BigInt(last) + (reverse ? -1n : 1n);
  const range = reverse ? { to: chunkOf(first) + JUST_AFTER, reverse } : { from: chunkOf(first) };
  const end = await reader.end(caller);
  const step = Math.min(CHUNKS_PER_STEP, Math.ceil(limit / CHUNK_SLOTS) + 2);
  const steps = memberSteps(reader, { prefix: table.chunks.key(id), ...range }, end, caller, step);
  const inOrder = (entries: ChunkEntry[]): ChunkEntry[] => (reverse ? entries.toReversed() : entries);
  const found = await gather(steps, limit, caller, async (numbers) => {
    const chunks = await reader.rows(
      numbers.map((number) => table.chunks.key(id + number)),
      end,
      caller,
    );
    return numbers.flatMap((number, index) =>
      inOrder(chunks[index]?.entries ?? []).flatMap((entry) => {
        const item = table.unpack(subject, number, entry);
        return (reverse ? item.seq <= first : item.seq >= first)
          ? [{ place: String(item.seq), item, bytes: 200 + entry.body.length }]
          : [];
      }),
    );
  });
  return pageOf("chain", [found], limit);
}

/**
 * Walks a chain up to the head that it had at the start, so appends meanwhile leave no false gap. A
 * purge meanwhile moves records into `holesKey`'s row, which is read together with each step's chunks.
 */
export async function verifyChain<Item extends Call | TaskEvent>(
  { table, reader, id, subject }: Chain<Item>,
  head: Link | null,
  holesKey: RowKey<{ holes: Hole[] }> | undefined,
  end: number,
  caller: Caller,
): Promise<Output<"calls.verify">> {
  const walk = new ChainWalk();
  const takeUpTo = async (last: bigint, numbers: string[]): Promise<void> => {
    const keys = [...numbers.map((number) => table.chunks.key(id + number)), ...(holesKey ? [holesKey] : [])];
    const rows = await reader.rows<Partial<Chunk>>(keys, end, caller);
    const runs = rows.flatMap((row, index) => [
      ...(row?.entries ?? []).map((entry) => ({
        ...runOf(table.unpack(subject, numbers[index] as string, entry)),
        stored: true,
      })),
      ...(row?.holes ?? [])
        .filter(({ from, to }) => to >= walk.expected || from === 0n)
        .map((hole) => ({ ...hole, stored: false })),
    ]);
    for (const run of runs.sort(byStart)) if (run.from <= last) walk.take(run, run.stored);
  };

  if (head) {
    for await (const numbers of memberSteps(
      reader,
      { prefix: table.chunks.key(id) },
      end,
      caller,
      CHUNKS_PER_STEP,
    )) {
      const last = seqAt(numbers.at(-1) as string, CHUNK_SLOTS - 1);
      await takeUpTo(last < head.seq ? last : head.seq, numbers);
      if (walk.flaw || last >= head.seq) break;
    }
    if (!walk.flaw && walk.expected <= head.seq) await takeUpTo(head.seq, []);
    walk.finish(head);
  }
  return { ok: !walk.flaw, count: walk.count, purged: walk.purged || undefined, ...walk.flaw };
}
