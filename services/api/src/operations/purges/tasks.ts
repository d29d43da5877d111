import { slices } from "@statekeel/base";
import {
  chunksOf,
  eventChains,
  finishedBefore,
  idIn,
  isTaskDue,
  ORPHANED,
  type TaskCandidate,
} from "@statekeel/machine";
import type { Input, Output } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import type { Store } from "../../store/store.ts";
import { CHUNKS_PER_STEP, chunkStep } from "./chunks.ts";
import { inGroups, type Plan, type PurgeSearch, runPurge, type Step } from "./run.ts";

const TASKS_PER_STEP = 400;
const EVENT_CHUNKS_PER_STEP = 2000;
/** More chunks than any chain has. */
const ALL = 2 ** 31 - 1;

async function withChunks(ids: string[], { scan }: PurgeSearch): Promise<TaskCandidate[]> {
  const prefixes = ids.flatMap((id) => chunksOf(eventChains, id).prefixes);
  const chunks = await scan.firstUnderEach({ prefixes }, ALL);
  return ids.map((id, at) => ({ id, chunks: chunks[at] as string[] }));
}

async function* finishedTasks(store: Store, search: PurgeSearch): AsyncGenerator<Step> {
  for (const range of finishedBefore(store.ids, search)) {
    for await (const sortKeys of search.scan.sortKeys(range, TASKS_PER_STEP)) {
      let keys = sortKeys.map(range.rowKey);
      // Otherwise the writer, which checks each again, does the counting.
      if (search.dryRun) {
        const rows = await search.scan.rows(keys);
        keys = keys.filter((_, at) => isTaskDue(rows[at] ?? null, search));
      }
      // A task and its events always go together, so a step has fewer tasks if they have many events.
      for (const tasks of inGroups(
        await withChunks(keys.map(idIn), search),
        ({ chunks }) => chunks.length,
        EVENT_CHUNKS_PER_STEP,
      ))
        yield { candidates: { tasks }, count: tasks.length };
    }
  }
}

async function* oldOrphans(search: PurgeSearch): AsyncGenerator<Step> {
  for await (const ids of search.scan.sortKeys(ORPHANED)) {
    const chunkIds = (await withChunks(ids, search)).flatMap(({ id, chunks }) => chunks.map((chunk) => id + chunk));
    for (const some of slices(chunkIds, CHUNKS_PER_STEP)) {
      const rows = await search.scan.rows(some.map(eventChains.chunks.key));
      const { candidates, count } = chunkStep(
        "events",
        some.map((id, at) => ({ id, row: rows[at] ?? null })),
        search,
      );
      if (count > 0) yield { candidates, orphans: count };
    }
  }
}

export async function purgeTasks(
  store: Store,
  input: Input<"tasks.purge">,
  caller: Caller,
  retention = false,
): Promise<Output<"tasks.purge">> {
  const finders = [(search: PurgeSearch) => finishedTasks(store, search), ...(input.orphans ? [oldOrphans] : [])];
  const plan: Plan = {
    kind: "tasks",
    before: input.before,
    retention,
    partitions: store.partitions("tasks"),
    finders,
    dryRun: !!input.dry_run,
  };
  const { count, orphans } = await runPurge(plan, caller);
  return { purged: BigInt(count), orphans: input.orphans ? BigInt(orphans) : undefined };
}
