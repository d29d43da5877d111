import { callsBefore } from "@statekeel/machine";
import type { Input, Output } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import type { Store } from "../../store/store.ts";
import { CHUNKS_PER_STEP, chunkStep } from "./chunks.ts";
import { type Plan, type PurgeSearch, runPurge, type Step } from "./run.ts";

async function* oldCalls(search: PurgeSearch): AsyncGenerator<Step> {
  // A chunk may be in both ranges, and a dry run does not take it out of either.
  const counted = search.dryRun ? new Set<string>() : undefined;
  for (const range of callsBefore(search)) {
    // An append with an old time can move a chunk to behind the scan, so scan until nothing is found.
    for (let again = true; again; await search.settle()) {
      again = false;
      for await (const chunks of search.scan.entries(range, CHUNKS_PER_STEP)) {
        const step = chunkStep(
          "calls",
          chunks.filter(({ id }) => !counted?.has(id)),
          search,
        );
        for (const { id } of chunks) counted?.add(id);
        if (step.count === 0) continue;
        again = !search.dryRun;
        yield step;
      }
    }
  }
}

export async function purgeCalls(
  store: Store,
  { before, dry_run }: Input<"calls.purge">,
  caller: Caller,
  retention = false,
): Promise<Output<"calls.purge">> {
  const plan: Plan = {
    kind: "calls",
    before,
    retention,
    partitions: store.partitions("calls"),
    finders: [oldCalls],
    dryRun: !!dry_run,
  };
  return { purged: BigInt((await runPurge(plan, caller)).count) };
}
