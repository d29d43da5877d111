import { createHook } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { EntryEncoder, entriesBetween, establishIdentity, readRecords, recordAt } from "@statekeel/log";
import { expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { kafkaAdmin } from "../support/admin.ts";
import { range } from "../support/http.ts";
import { openLog } from "../support/log.ts";

const fresh = () => `t${randomBytes(6).toString("hex")}`;
const term = (offset, token) => ({
  type: "Term",
  header: { offset, time: 0, token, command: "", last: true, epoch: 0 },
  afterVoid: false,
});

test("of two rival writers' appends, exactly the acknowledged ones are valid", async () => {
  const namespace = fresh();
  const logs = [await openLog(namespace), await openLog(namespace)];
  const acknowledged = [];
  const rival = async ({ partitions: [partition] }, name) => {
    for (const round of range(60)) {
      const end = await partition.end();
      const records = range(1 + (round % 3)).map((index) => term(end + index, `${name}.${round}.${index}`));
      const maker = new EntryEncoder();
      if ((await partition.append(records.map((record) => maker.entry(record)))) === end)
        acknowledged.push(...records);
    }
  };
  await Promise.all(logs.map(rival));
  const { records, next } = await readRecords(logs[0].partitions[0], 0, { bytes: 2 ** 20 });
  expect(next).toBe(240);
  expect(records.length).toBeLessThan(240);
  expect(records).toEqual(acknowledged.sort((a, b) => a.header.offset - b.header.offset));
});

test("processes that race to found a store agree on its identity", async () => {
  const namespace = fresh();
  const logs = await Promise.all(range(4).map(() => openLog(namespace)));
  const identities = await Promise.all(logs.map((log) => establishIdentity(log)));
  expect(new Set(identities.map(({ store, salt }) => store + salt)).size).toBe(1);
});

test("a reader gets past batches that compaction has emptied, and a fetch by offset sees the gap", async () => {
  const namespace = fresh();
  const [partition] = (await openLog(namespace)).partitions;
  const eager = { "max.compaction.lag.ms": 100, "delete.retention.ms": 0, "min.cleanable.dirty.ratio": 0.01 };
  await (await kafkaAdmin()).alter(`${namespace}.envelopes`, eager);
  const maker = new EntryEncoder();
  const entries = range(6).map((offset) => maker.entry(term(offset, "")));
  for (const at of [0, 2, 4]) await partition.append(entries.slice(at, at + 2));
  await partition.append([2, 3, 5].map((offset) => ({ key: entries[offset].key, value: null })));
  await until("the broker compacted", async () => {
    await sleep(150);
    await partition.append([{ key: randomBytes(8), value: null }]);
    return (await partition.read(6, { bytes: 1 })).entries[0]?.offset !== 6;
  });

  const offsets = [];
  for await (const { entries: chunk } of entriesBetween(partition, 0, await partition.end())) {
    offsets.push(...chunk.filter(({ value }) => value).map(({ offset }) => offset));
  }
  expect(offsets).toEqual([0, 1, 4]);
  expect([await recordAt(partition, 2), (await recordAt(partition, 4))?.header.offset]).toEqual([null, 4]);
  expect((await readRecords(partition, 0, { bytes: 2 ** 20 })).compacted).toBe(true);
});

test("an idle connection sets no timers, and a long poll holds up no append", async () => {
  const [partition] = (await openLog(fresh())).partitions;
  const polling = partition.read(0, { bytes: 1000, waitMs: 100_000 });
  await partition.append([new EntryEncoder().entry(term(0, ""))]);
  expect((await polling).entries).toHaveLength(1);

  let timers = 0;
  const hook = createHook({ init: (_id, type) => (timers += Number(type === "Timeout")) }).enable();
  await sleep(300);
  hook.disable();
  expect(timers).toBeLessThan(10);
});
