import { rmSync } from "node:fs";
import { join } from "node:path";
import { entriesBetween, recordIn } from "@statekeel/log";
import { isDead, rowsToJudge } from "@statekeel/projector";
import { RowCache } from "@statekeel/views";
import fc from "fast-check";
import { expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { CALL, chainOf } from "../support/chains.ts";
import { deploy, KAFKA, scratch } from "../support/deployment.ts";
import { dumpViews, openInProcess } from "../support/in-process.ts";
import { openLog } from "../support/log.ts";
import { Model, operations } from "../support/model.ts";

/** Has the log forget the records that `choose` picks, as a sweep and a compaction do. */
async function forget({ log, views }, choose) {
  let count = 0;
  for (const partition of log.partitions) {
    const keys = [];
    for await (const entries of entriesBetween(partition, 0, await partition.end())) {
      for (const entry of entries) {
        const record = recordIn(partition, entry);
        const rows = new RowCache(0);
        const needed = record ? rowsToJudge(record) : [];
        rows.fill(needed, (await views.view(partition.shard).get(needed)).values);
        if (record && choose(isDead(record, rows), record)) keys.push(entry.key);
      }
    }
    await partition.append([...keys, Buffer.of(0)].map((key) => ({ key, value: null })));
    await partition.append([{ key: Buffer.of(1), value: null }]);
    await partition.clean();
    count += keys.length;
  }
  return count;
}

/** Closes the store, and opens it again without its views. */
async function rebuilt(store, folder) {
  await store.close();
  rmSync(join(folder, "views.mdb"));
  return openInProcess(folder);
}

test("the store agrees with a model, and so do views rebuilt with any of the dead records missing", async () => {
  let forgotten = 0;
  const property = fc.asyncProperty(
    operations(120),
    operations(20),
    fc.infiniteStream(fc.nat(3)),
    fc.nat(4),
    async (steps, later, dice, odds) => {
      const folder = scratch("model");
      const model = new Model();
      let store = await openInProcess(folder, 2);
      try {
        await model.run(store.http, steps);
        await model.check(store.http);
        await store.http.ok("purges.list", {});
        const live = await dumpViews(store);
        forgotten += await forget(store, (dead) => dead && dice.next().value < odds);

        store = await rebuilt(store, folder);
        await model.check(store.http);
        await store.http.ok("purges.list", {});
        const fresh = await dumpViews(store);
        // The new term has moved each partition's clock.
        for (const { rows } of [...Object.values(live), ...Object.values(fresh)]) delete rows["@"];
        expect(fresh).toEqual(live);
        await model.run(store.http, later);
        await model.check(store.http);
      } finally {
        await store.close();
      }
    },
  );
  await fc.assert(property, { seed: 4, numRuns: Number(process.env.RUNS ?? 30), endOnFailure: true });
  expect(forgotten).toBeGreaterThan(500);
});

test("a chain whose newest records have gone without a purge does not verify", async () => {
  const folder = scratch("cut");
  let store = await openInProcess(folder);
  for (const call of chainOf({ ...CALL, principal: "p" }, [1, 5, 5, 5]))
    await store.http.ok("calls.append", { call });
  await store.http.ok("calls.purge", { before: 2 });
  await forget(store, (_dead, record) => record.type === "CallMade" && record.call.seq > 2n);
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
  const rounds = fc.sample(operations(30), { seed: 5, numRuns: 2000 }).values();
  const hasGaps = async (partition) => {
    const { entries, next } = await partition.read(0, { bytes: 2 ** 20 });
    return entries.length < next;
  };
  let roundsWithGaps = 0;
  const round = async () => {
    await store.redis.call("flushall");
    await model.run(store.http, rounds.next().value);
    await store.redis.call("flushall");
    await model.check(store.http);
    if (!(await Promise.all(partitions.map(hasGaps))).includes(false)) roundsWithGaps++;
    return roundsWithGaps >= 5;
  };
  await until("every topic was compacted", round, 150_000);
});
