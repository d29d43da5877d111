import { afterSortable, CALLS_BY_AGE, type Input, type Output, sortable, UNDATED_CALLS } from "@statekeel/schemas";
import { memberSteps } from "../operations/paging.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { CHUNKS_PER_STEP, chunkStep } from "./chunks.ts";
import { runPurge, type Search, type Step, writtenBefore } from "./run.ts";

export async function purgeCalls(
  store: Store,
  input: Input<"calls.purge">,
  caller: Caller,
  retention = false,
): Promise<Output<"calls.purge">> {
  const { before } = input;
  // A chunk may be in both indexes, and a dry run does not take it out of either.
  const counted = input.dry_run ? new Set<string>() : undefined;

  async function* find(search: Search, range: { prefix: string; to: string }): AsyncGenerator<Step> {
    // An append with an old time can move a chunk to behind the scan, so scan until nothing is found.
    for (let again = true; again; ) {
      again = false;
      for await (const places of memberSteps(search.reader, range, search.bound, caller, CHUNKS_PER_STEP)) {
        const step = await chunkStep(
          "calls",
          places.map(afterSortable).filter((id) => !counted?.has(id)),
          before,
          search,
        );
        for (const place of places) counted?.add(afterSortable(place));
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
  const finders = [
    (search: Search) => find(search, { prefix: CALLS_BY_AGE, to: sortable(before) }),
    (search: Search) => find(search, { prefix: UNDATED_CALLS, to: writtenBefore(before, search) }),
  ];
  return { purged: BigInt((await runPurge({ ...plan, finders }, caller)).count) };
}
