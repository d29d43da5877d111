import { join } from "node:path";
import { recordsBetween } from "@statekeel/log";
import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { runImport } from "../../apps/cli/src/archive/import.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { openInProcess } from "../support/in-process.ts";
import { formOf } from "../support/layers.ts";
import {
  checkDisks,
  checkExport,
  checkReads,
  checkReplay,
  Model,
  run,
  serveTenant,
  steps,
  TENANT,
  watch,
} from "../support/model/index.ts";

/** Once purged, always purged, and nothing else goes. SEED and RUNS widen the search. */

const SEED = Number(process.env.SEED ?? 14);
const RUNS = Number(process.env.RUNS ?? 10);

const PARTS = [
  TENANT,
  { ...TENANT, credentials: true },
  { prefix: ["p/a/run/", "org"] },
  { principal: ["alice", "bob"] },
];

/** The runs must meet each of these, or they show less than they seem to. */
const SITUATIONS = [
  "a chain that began again",
  "a commit that was already done",
  "a commit that was partly done",
  "a large key as a delta",
  "a large task as a delta",
  "a patch that is refused as absent",
  "a patch that is refused as bad_request",
  "a patch that is refused as conflict",
  "a purge of a purged task's late events",
  "a rebased version",
  "a record after a wholly purged chain",
  "a repeat for a deleted credential",
  "a repeated batch",
  "a repeated commit",
  "a repeated delete",
  "a repeated event",
  "a repeated patch",
  "a repeated put",
  "a repeated task patch",
  "a repeated task put",
  "a small key as a delta",
  "a small task as a delta",
  "a stale put of an equal task",
  "a stale put of equal bytes",
  "a task patch that is refused as absent",
  "a task patch that is refused as conflict",
  "a whole version in deflate",
  "a whole version in lz4",
];

beforeEach(() => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  return () => log.mockRestore();
});

/** Takes the steps in a new store, which first imports `from` if given. Gives the path of its export. */
async function liveThrough(model: Model, some, partitions: number, from?: string): Promise<string> {
  const store = await openInProcess(scratch("model"), partitions);
  const tenant = await serveTenant(store);
  const { http } = store;
  const watchBoth = () => Promise.all([watch(model, http), watch(model, tenant.http, TENANT)]);
  const path = join(scratch("export"), "export.ndjson");
  try {
    if (from) {
      await runImport(from, { url: http.url });
      model.imported();
      await checkReads(model, http);
    }
    const early = await watchBoth();
    await run(model, http, some);
    const late = await watchBoth();
    await checkReads(model, http);
    for (const part of PARTS) await checkExport(model, http, path, part);
    await checkExport(model, http, path);
    for (const checkFeeds of [...early, ...late]) await checkFeeds();
    if (partitions === 2) await checkReplay(model, http, 0.7);
    for (const partition of store.log.partitions)
      for await (const { records } of recordsBetween(partition, 0, await partition.end()))
        for (const record of records) model.journal.met.add(formOf(record));
    return path;
  } finally {
    await tenant.close();
    await store.close();
  }
}

test("reads, the feed, exports and replays hold what the model holds, also after one import and another", async () => {
  const met = new Set();
  const property = fc.asyncProperty(steps(150), steps(30), steps(30), fc.boolean(), async (a, b, c, rests) => {
    const model = new Model();
    const first = await liveThrough(model, a, 2);
    // With no write between two imports, a wholly purged chain makes the second journey without its name.
    const second = await liveThrough(model, rests ? [] : b, 3, first);
    await liveThrough(model, c, 1, second);
    for (const situation of model.journal.met) met.add(situation);
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
  expect(SITUATIONS.filter((situation) => !met.has(situation))).toEqual([]);
});

test("the sweeper leaves on the disks what the model holds, and nothing else", async () => {
  const runs = fc.sample(steps(200), { seed: SEED, numRuns: 3 }).map(async (some, at) => {
    const store = await deploy({ ...EMBEDDED, partitions: 1 + (at % 2), flags: ["--erase-within", "1s"] });
    const model = new Model();
    await run(model, store.http, some);
    await checkDisks(model, store.folder);
    await store.crash();
    await checkReads(model, store.http);
    await (await watch(model, store.http))();
  });
  await Promise.all(runs);
});
