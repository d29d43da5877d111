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
  taskRows,
  UNDATED_TASKS,
} from "@statekeel/schemas";
import { isTaskDue } from "@statekeel/writer";
import { memberSteps } from "../operations/paging.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { CHUNKS_PER_STEP, chunkStep } from "./chunks.ts";
import { inGroups, runPurge, type Search, type Step, writtenBefore } from "./run.ts";

const TASKS_PER_STEP = 400;
const EVENT_CHUNKS_PER_STEP = 2000;
/** More chunks than any chain has. */
const ALL = 2 ** 31 - 1;

async function withChunks(
  ids: string[],
  { reader, bound, caller }: Search,
): Promise<Pick<TaskVictim, "id" | "chunks">[]> {
  const ranges = ids.map((id) => ({ prefix: eventChains.chunks.key(id), limit: ALL }));
  const chunks = (await reader.scan(ranges, bound, caller)) as string[][];
  return ids.map((id, index) => ({ id, chunks: chunks[index] as string[] }));
}

/** Keeps a step small when tasks have many events. A task and its events always go together. */
async function* stepsFor(ids: string[], search: Search): AsyncGenerator<Step> {
  for (const tasks of inGroups(await withChunks(ids, search), ({ chunks }) => chunks.length, EVENT_CHUNKS_PER_STEP))
    yield { candidates: { tasks }, count: tasks.length };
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
        { prefix, from: sortable(1), to: sortable(before) },
        search.bound,
        caller,
        TASKS_PER_STEP,
      )) {
        yield* stepsFor(
          places.map((place) => store.idOf(afterSortable(place))),
          search,
        );
      }
    }
  }

  async function* undated(search: Search): AsyncGenerator<Step> {
    const { reader, bound } = search;
    const range = { prefix: UNDATED_TASKS, to: writtenBefore(before, search) };
    for await (const places of memberSteps(reader, range, bound, caller, TASKS_PER_STEP)) {
      const ids = places.map(afterSortable);
      const rows = await reader.rows(ids.map(taskRows.key), bound, caller);
      yield* stepsFor(
        ids.filter((_, at) => isTaskDue(rows[at] ?? null, { ...search, before })),
        search,
      );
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

  const finders = input.orphans ? [finished, undated, oldOrphans] : [finished, undated];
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
