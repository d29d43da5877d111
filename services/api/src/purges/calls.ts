import {
  afterSortable,
  CALLS_BY_AGE,
  type ChainKind,
  callChains,
  eventChains,
  type Input,
  type Output,
  sortable,
  splitChunkId,
} from "@statekeel/schemas";
import { type Candidates, type ChunkCandidate, dueEntries } from "@statekeel/writer";
import { memberSteps } from "../operations/paging.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { runPurge, type Search, type Step } from "./run.ts";

/** The writer checks the digest of each record that it takes, so this bounds a step to a few milliseconds. */
export const CHUNKS_PER_STEP = 40;

/** Those of the chunks that hold something for a purge to take, and how much. */
export async function chunkStep(
  of: ChainKind,
  chunkIds: string[],
  before: bigint,
  { reader, bound, caller }: Search,
): Promise<{ candidates: Candidates; count: number }> {
  const rows = await reader.rows(
    chunkIds.map((of === "events" ? eventChains : callChains).chunks.key),
    bound,
    caller,
  );
  const chunks: ChunkCandidate[] = [];
  let count = 0;
  for (const [index, row] of rows.entries()) {
    const due = dueEntries(row, before, bound).length;
    if (due > 0) chunks.push({ of, ...splitChunkId(chunkIds[index] as string) });
    count += due;
  }
  return { candidates: { chunks }, count };
}

export async function purgeCalls(
  store: Store,
  input: Input<"calls.purge">,
  caller: Caller,
  retention = false,
): Promise<Output<"calls.purge">> {
  const { before } = input;

  async function* find(search: Search): AsyncGenerator<Step> {
    const range = { prefix: CALLS_BY_AGE, to: sortable(before) };
    // An append with an old time can move a chunk to behind the scan, so scan until nothing is found.
    for (let again = true; again; ) {
      again = false;
      for await (const places of memberSteps(search.reader, range, search.bound, caller, CHUNKS_PER_STEP)) {
        const step = await chunkStep("calls", places.map(afterSortable), before, search);
        if (step.count === 0) continue;
        again = !search.dryRun;
        yield step;
      }
      await search.settle();
    }
  }

  const plan = {
    kind: "calls",
    before,
    retention,
    partitions: store.partitions("calls"),
    dryRun: !!input.dry_run,
  } as const;
  return { purged: BigInt((await runPurge({ ...plan, finders: [find] }, caller)).count) };
}
