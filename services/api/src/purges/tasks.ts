import { slices } from "@statekeel/base";
import {
  afterSortable,
  eventChains,
  type Input,
  ORPHANS,
  type Output,
  sortable,
  type TaskVictim,
  TERMINAL_STATES,
  taskPrefixes,
} from "@statekeel/schemas";
import { memberSteps } from "../operations/paging.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { CHUNKS_PER_STEP, chunkStep } from "./chunks.ts";
import { runPurge, type Search, type Step } from "./run.ts";

const TASKS_PER_STEP = 400;
const EVENT_CHUNKS_PER_STEP = 2000;
/** More chunks than any chain has. */
const ALL = 2 ** 31 - 1;

async function withChunks(ids: string[], { reader, bound, caller }: Search): Promise<TaskVictim[]> {
  const ranges = ids.map((id) => ({ prefix: eventChains.chunks.key(id), limit: ALL }));
  const chunks = (await reader.scan(ranges, bound, caller)) as string[][];
  return ids.map((id, index) => ({ id, chunks: chunks[index] as string[] }));
}

/** Keeps a step small when tasks have many events. A task and its events always go together. */
function* inGroups(victims: TaskVictim[]): Generator<TaskVictim[]> {
  let start = 0;
  let chunks = 0;
  for (const [index, victim] of victims.entries()) {
    chunks += victim.chunks.length;
    if (chunks < EVENT_CHUNKS_PER_STEP && index < victims.length - 1) continue;
    yield victims.slice(start, index + 1);
    [start, chunks] = [index + 1, 0];
  }
}

export async function purgeTasks(
  store: Store,
  input: Input<"tasks.purge">,
  caller: Caller,
  retention = false,
): Promise<Output<"tasks.purge">> {
  const { before } = input;

  async function* finished(search: Search): AsyncGenerator<Step> {
    for (const prefix of TERMINAL_STATES.flatMap((state) => taskPrefixes({ state }))) {
      for await (const places of memberSteps(
        search.reader,
        { prefix, to: sortable(before) },
        search.bound,
        caller,
        TASKS_PER_STEP,
      )) {
        const ids = places.map((place) => store.idOf(afterSortable(place)));
        for (const tasks of inGroups(await withChunks(ids, search)))
          yield { candidates: { tasks }, count: tasks.length };
      }
    }
  }

  async function* oldOrphans(search: Search): AsyncGenerator<Step> {
    for await (const ids of memberSteps(search.reader, { prefix: ORPHANS }, search.bound, caller)) {
      const chunkIds = (await withChunks(ids, search)).flatMap(({ id, chunks }) =>
        chunks.map((chunk) => id + chunk),
      );
      for (const some of slices(chunkIds, CHUNKS_PER_STEP)) {
        const { candidates, count } = await chunkStep("events", some, before, search);
        if (count > 0) yield { candidates, orphans: count };
      }
    }
  }

  const finders = input.orphans ? [finished, oldOrphans] : [finished];
  const plan = {
    kind: "tasks",
    before,
    retention,
    partitions: store.partitions("tasks"),
    finders,
    dryRun: !!input.dry_run,
  } as const;
  const { count, orphans } = await runPurge(plan, caller);
  return { purged: BigInt(count), orphans: input.orphans ? BigInt(orphans) : undefined };
}
