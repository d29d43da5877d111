import { entriesBetween } from "@statekeel/log";
import { expect, test } from "vitest";
import { kafkaAdmin, SAFE_TOPIC } from "../support/admin.ts";
import { deploy, KAFKA, prepare } from "../support/deployment.ts";
import { openLog } from "../support/log.ts";

async function refusalOf(store, ...flags) {
  const { process } = (await store.server(...flags)).launch();
  expect(await process.exited, process.output).toBe(1);
  return process.output;
}

async function stoppedStore() {
  const store = await deploy(KAFKA);
  for (const seq of [1, 2, 3]) await store.http.put("k", seq);
  // A list waits for the view to hold all three.
  expect((await store.http.ok("state.list", {})).keys).toEqual([{ key: "k", seq: 3 }]);
  await store.kill();
  return { store, kafka: await kafkaAdmin(), topic: `${store.namespace}.envelopes` };
}

test("a new store's topics are compacted, and synced at each append", async () => {
  const { kafka, topic } = await stoppedStore();
  expect(await kafka.config(topic)).toMatchObject({
    "cleanup.policy": "compact",
    "flush.messages": "1",
    "unclean.leader.election.enable": "false",
  });
});

test("topic settings that can lose data are refused, each with its cure", async () => {
  const store = await prepare(KAFKA);
  await (await kafkaAdmin()).create(`${store.namespace}.envelopes`, {
    "unclean.leader.election.enable": true,
    "compression.type": "lz4",
  });
  const refusal = await refusalOf(store);
  expect(refusal).toContain("cleanup.policy is delete and must be compact");
  expect(refusal).toContain("unclean.leader.election.enable is true and must be false");
  expect(refusal).toContain("compression.type is lz4");
  expect(refusal).toMatch(/flush.messages is \d+ and must be 1/);
  expect(refusal).toMatch(/max.message.bytes is \d+ and must be 8388608 or more/);
});

test("going without the flush needs three replicas", async () => {
  expect(await refusalOf(await prepare(KAFKA), "--kafka-flush", "false")).toContain("needs three brokers");
});

test("a Redis that evicts, or that refuses the password, is refused", async () => {
  const store = await prepare(KAFKA);
  await store.redis.call("config", "set", "maxmemory-policy", "allkeys-lru");
  expect(await refusalOf(store)).toMatch(/allkeys-lru.*Set it to noeviction/);
  await store.redis.call("config", "set", "requirepass", "right");
  const refusal = await refusalOf(store, "--redis", store.redis.url.replace("//", "//:SECRET@"));
  expect(refusal).toMatch(/WRONGPASS.*Check the user, password/);
  expect(refusal).not.toContain("SECRET");
});

test("a topic that was created again is refused, with or without the views", async () => {
  const { store, kafka, topic } = await stoppedStore();
  await kafka.remove(topic);
  expect(await refusalOf(store)).toMatch(/deleted and created again/);
  await store.redis.call("flushall");
  expect(await refusalOf(store)).toMatch(/envelopes-0 is empty, so its topic was deleted and created again/);
});

test("the views of another store are refused", async () => {
  const [{ store }, other] = [await stoppedStore(), await stoppedStore()];
  const rows = (owner) => `${owner.namespace}:{envelopes-0}:v2:rows`;
  await store.redis.call("hset", rows(store), "!", await other.store.redis.call("hget", rows(other.store), "!"));
  expect(await refusalOf(store)).toMatch(/views belong to another store.*remove the keys/);
});

test("a truncated topic is refused", async () => {
  const { store, kafka, topic } = await stoppedStore();
  await kafka.alter(topic, { "cleanup.policy": "delete" });
  await kafka.admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: "2" }] });
  await kafka.alter(topic, { "cleanup.policy": "compact" });
  expect(await refusalOf(store)).toMatch(/was truncated/);
});

test("a changed partition count is refused", async () => {
  const { store, kafka, topic } = await stoppedStore();
  expect(await refusalOf(store, "--partitions", "2")).toMatch(/created with 1/);
  await kafka.admin.createPartitions({ topicPartitions: [{ topic, count: 2 }] });
  await expect
    .poll(async () => (await kafka.admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions.length, {
      timeout: 30_000,
    })
    .toBe(2);
  expect(await refusalOf(store)).toMatch(/keep the one count that they began with/);
});

test.each([
  { name: "renumbered", keep: ({ offset }) => offset !== 2, cause: /renumbered copy/, wipe: true },
  {
    name: "shorter than the views",
    keep: ({ offset }) => offset < 3,
    cause: /truncated or is an older copy/,
    wipe: false,
  },
])("a copy of the log that is $name is refused", async ({ keep, cause, wipe }) => {
  const { store, kafka, topic } = await stoppedStore();
  const [partition] = (await openLog(store.namespace)).partitions;
  const copy = [];
  for await (const { entries } of entriesBetween(partition, 0, await partition.end()))
    copy.push(...entries.filter(keep));
  await kafka.remove(topic);
  await kafka.create(topic, SAFE_TOPIC);
  await (await openLog(store.namespace)).partitions[0].append(copy);
  if (wipe) await store.redis.call("flushall");
  expect(await refusalOf(store)).toMatch(cause);
});

test("a record that cannot be read stops its partition loudly, and is never skipped", async () => {
  const store = await deploy(KAFKA);
  await store.http.put("k", 1);
  await (await kafkaAdmin()).produce(`${store.namespace}.envelopes`, [{ key: "stray", value: "not one of ours" }]);
  const answers = await Promise.all([store.http.call("state.get", { key: "k" }), store.http.put("k", 2)]);
  expect(answers.map(({ status }) => status)).toEqual([503, 503]);
  expect(store.servers[0].process.output).toMatch(/"level":"error".*offset \d+ of envelopes-0 cannot be read/);
  expect((await store.http.send("GET", "/readyz")).body.detail).toMatch(/cannot be read/);
});
