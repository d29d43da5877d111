import { ViewUpdater } from "@statekeel/projection";
import { parseRedisUrl } from "@statekeel/redis";
import { partitionIdsOf } from "@statekeel/schemas";
import { openEmbeddedViews, openRedisViews, readableOffset } from "@statekeel/views";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { startRedis } from "../servers/redis.ts";
import { deploy, KAFKA, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";

const [PARTITION, NEIGHBOUR] = partitionIdsOf(2);
const NONE = { rows: [], added: [], removed: [] };

async function open(backend) {
  const redis = backend === "Redis" ? await startRedis() : undefined;
  const views = redis
    ? await openRedisViews({ target: parseRedisUrl(redis.url), namespace: "n" })
    : openEmbeddedViews(scratch("views"));
  onTestFinished(async () => void (await Promise.all([views.close(), redis?.stop()])));
  return { redis, views, view: views.view(PARTITION) };
}

describe.each(["Redis", "embedded"])("a view: %s", (backend) => {
  test("ranges agree with a sorted list", async () => {
    const { views, view } = await open(backend);
    const text = fc.string({ unit: fc.constantFrom("a", "b", "\0", "\uffff", "😀", "(", "["), maxLength: 3 });
    const bytes = (member) => Buffer.from(member);
    const members = [...new Set(fc.sample(text, { seed: 1, numRuns: 400 }))].map((rest) => `k${rest}`);
    members.sort((a, b) => bytes(a).compare(bytes(b)));
    await view.apply("", "s", { ...NONE, added: [...members, "j", "l"] });
    await views.view(NEIGHBOUR).apply("", "s", { ...NONE, added: ["kaaaa"] });

    const maybe = fc.option(text, { nil: undefined });
    const ranges = fc.record({
      prefix: text.map((rest) => `k${rest.slice(0, rest[0] === "a" ? 1 : 0)}`),
      from: maybe,
      to: maybe,
      reverse: fc.boolean(),
      limit: fc.integer({ min: 1, max: 300 }),
    });
    const property = fc.asyncProperty(ranges, async (range) => {
      const { prefix, from = "", to, reverse, limit } = range;
      const all = members
        .filter((member) => member.startsWith(prefix))
        .map((member) => member.slice(prefix.length))
        .filter(
          (rest) =>
            bytes(rest).compare(bytes(from)) >= 0 && (to === undefined || bytes(rest).compare(bytes(to)) < 0),
        );
      const { values } = await view.scan([range, { ...range, limit: "count" }]);
      expect(values).toEqual([(reverse ? all.toReversed() : all).slice(0, limit), all.length]);
    });
    await fc.assert(property, { seed: 2, numRuns: 300 });
  });

  test("a projector whose view has moved under it cannot step", async () => {
    const { view } = await open(backend);
    const [first, rival] = [await ViewUpdater.open(view, "store"), await ViewUpdater.open(view, "store")];
    const chunk = (next) => ({ records: [], next, end: next, compacted: false });
    expect([await first.advance(chunk(5)), await rival.advance(chunk(3))]).toEqual([true, false]);
    await view.clear((await view.get([])).watermark);
    expect(await first.advance(chunk(9))).toBe(false);
    expect((await view.get([])).watermark).toBe("");
  });

  test("a view built over compacted gaps serves nobody until it has caught up", async () => {
    const { view } = await open(backend);
    const updater = await ViewUpdater.open(view, "store");
    const reach = async () => readableOffset((await view.get([])).watermark, "store");
    await updater.advance({ records: [], next: 5, end: 20, compacted: true });
    expect(await reach()).toBe(0);
    await updater.advance({ records: [], next: 20, end: 30, compacted: false });
    expect(await reach()).toBe(20);
  });
});

test("a Redis step that fails halfway leaves a view that nobody trusts, and that is built again", async () => {
  const { redis, view } = await open("Redis");
  await view.apply("", "s", NONE);
  await redis.call("set", "n:{envelopes-0}:v2:index", "not a sorted set");
  await expect(
    view.apply("s", "t", { rows: [["r", Buffer.from("half")]], added: ["m"], removed: [] }),
  ).rejects.toThrow(/WRONGTYPE/);
  expect(readableOffset((await view.get([])).watermark, "store")).toBe(0);
  expect((await ViewUpdater.open(view, "store")).offset).toBe(0);
  expect((await view.get(["r"])).values).toEqual([null]);
});

test("a purge has left Redis when it returns", async () => {
  const store = await deploy(KAFKA);
  for (const n of range(20)) {
    await store.http.put(`p/PURGED/${n}`, 1);
    await store.http.ok("state.purge", { prefix: "p" });
    expect(String(await store.redis.call("hvals", `${store.namespace}:{envelopes-0}:v2:rows`))).not.toContain(
      "PURGED",
    );
  }
});
