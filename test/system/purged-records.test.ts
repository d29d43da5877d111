import { rmSync } from "node:fs";
import { join } from "node:path";
import { entriesBetween, recordIn } from "@statekeel/log";
import { CLOCK, decodeRow, ERASURE, termRows } from "@statekeel/machine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { CALL, chainOf } from "../support/chains.ts";
import { deploy, KAFKA, scratch } from "../support/deployment.ts";
import { dumpViews, openInProcess } from "../support/in-process.ts";
import { openLog } from "../support/log.ts";
import { checkExport, checkReads, checkReplay, Model, run, steps, watch } from "../support/model/index.ts";

/** Has the log forget the records that `choose` picks, as a sweep and a compaction do. */
async function forget({ log }, choose) {
  let count = 0;
  for (const partition of log.partitions) {
    const keys = [];
    for await (const { entries } of entriesBetween(partition, 0, await partition.end())) {
      for (const entry of entries) {
        const record = recordIn(partition, entry);
        if (record && choose(record)) keys.push(entry.key);
      }
    }
    await partition.append([...keys, Buffer.of(0)].map((key) => ({ key, value: null })));
    await partition.append([{ key: Buffer.of(1), value: null }]);
    await partition.clean();
    count += keys.length;
  }
  return count;
}

/**
 * Says of each record of a whole log, in order, whether the model lets it go. The records of a key, a task
 * or a principal are its writes in the model, one for one.
 */
function judgeBy({ journal }: Model) {
  const unseen = [...journal.writes];
  const versions = new Map();
  const mayGo = (record) => {
    if (record.type === "Rebased") return versions.get(`${record.key} ${record.version}`).purged;
    // It only keeps the place of a commit's delete that found nothing.
    if (record.type === "Unchanged") return true;
    const name = record.key ?? (record.task ?? record.event)?.task_id ?? record.call?.principal;
    if (name === undefined) return false;
    const at = unseen.findIndex((write) => write.name === name);
    expect(at, `the log has a write of ${name} that the model has not`).not.toBe(-1);
    const [write] = unseen.splice(at, 1);
    versions.set(`${name} ${record.header.offset}`, write);
    return write.purged;
  };
  return { mayGo, unseen };
}

/**
 * The views, less what a new term changes: it has a row of its own, moves the clock, and asks for a sweep
 * because it follows the tombstones of `forget`.
 */
async function lastingViews(store, newTerms = 0) {
  await store.http.ok("purges.list", {});
  const views = await dumpViews(store);
  for (const view of Object.values(views)) {
    const terms = view.index.filter((key) => key.startsWith(termRows.key("")));
    const passing = [CLOCK, ...terms.slice(terms.length - newTerms)];
    view.index = view.index.filter((key) => !passing.includes(key));
    for (const key of passing) delete view.rows[key];
    const erasure = view.rows[ERASURE] && decodeRow(ERASURE, Buffer.from(view.rows[ERASURE], "latin1"));
    view.rows[ERASURE] = { ...erasure, lastPurgeAt: undefined, lastPurgeTime: undefined };
  }
  return views;
}

/** Closes the store, and opens it again without its views. */
async function rebuilt(store, folder) {
  await store.close();
  rmSync(join(folder, "views.mdb"));
  return openInProcess(folder);
}

test("the store agrees with a model, and so do views rebuilt with any of the purged records missing", async () => {
  let forgotten = 0;
  const property = fc.asyncProperty(
    steps(120),
    steps(20),
    fc.infiniteStream(fc.nat(3)),
    fc.nat(4),
    async (first, later, dice, odds) => {
      const folder = scratch("model");
      const model = new Model();
      let store = await openInProcess(folder, 2);
      try {
        await run(model, store.http, first);
        await checkReads(model, store.http);
        const live = await lastingViews(store);
        const { mayGo, unseen } = judgeBy(model);
        forgotten += await forget(store, (record) => mayGo(record) && dice.next().value < odds);
        expect(unseen).toEqual([]);

        store = await rebuilt(store, folder);
        await checkReads(model, store.http);
        expect(await lastingViews(store, 1)).toEqual(live);
        await run(model, store.http, later);
        await checkReads(model, store.http);
      } finally {
        await store.close();
      }
    },
  );
  await fc.assert(property, { seed: 4, numRuns: Number(process.env.RUNS ?? 20), endOnFailure: true });
  expect(forgotten).toBeGreaterThan(300);
});

test("a chain whose newest records have gone without a purge does not verify", async () => {
  const folder = scratch("cut");
  let store = await openInProcess(folder);
  for (const call of chainOf({ ...CALL, principal: "p" }, [1, 5, 5, 5]))
    await store.http.ok("calls.append", { call });
  await store.http.ok("calls.purge", { before: 2 });
  await forget(store, (record) => record.type === "CallMade" && record.call.seq > 2n);
  store = await rebuilt(store, folder);
  expect(await store.http.ok("calls.verify", { principal: "p" })).toMatchObject({
    ok: false,
    seq: 3,
    kind: "sequence_break",
  });
  await store.close();
});

test("views rebuilt again and again while the real broker compacts agree with the model", async () => {
  const store = await deploy({ ...KAFKA, flags: ["--erase-within", "1s"] });
  const { partitions } = await openLog(store.namespace);
  const model = new Model();
  const rounds = fc.sample(steps(30), { seed: 5, numRuns: 2000 }).values();
  const hasGaps = async (partition) => {
    const { entries, next } = await partition.read(0, { bytes: 2 ** 20 });
    return entries.length < next;
  };
  let roundsWithGaps = 0;
  const round = async () => {
    await store.redis.call("flushall");
    await run(model, store.http, rounds.next().value);
    await store.redis.call("flushall");
    await checkReads(model, store.http);
    if (!(await Promise.all(partitions.map(hasGaps))).includes(false)) roundsWithGaps++;
    return roundsWithGaps >= 5;
  };
  await until("every topic was compacted", round, 150_000);

  await store.crash();
  await (await watch(model, store.http))();
  await checkReads(model, store.http);
  await checkExport(model, store.http, join(scratch("export"), "export.ndjson"));
  await checkReplay(model, store.http, 1);
});
