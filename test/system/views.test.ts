import { Stepper } from "@statekeel/projection";
import { parseRedisUrl } from "@statekeel/redis";
import { shardsOf } from "@statekeel/schemas";
import { openEmbeddedViews, openRedisViews, reachOf } from "@statekeel/views";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { startRedis } from "../servers/redis.ts";
import { deploy, KAFKA, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";

const [SHARD, NEIGHBOUR] = shardsOf(2);
const NONE = { rows: [], added: [], removed: [] };

async function open(backend) {
  const redis = backend === "Redis" ? await startRedis() : undefined;
  const views = redis
    ? await openRedisViews({ target: parseRedisUrl(redis.url), namespace: "n" })
    : openEmbeddedViews(scratch("views"));
  onTestFinished(async () => void (await Promise.all([views.close(), redis?.stop()])));
  return { redis, views, view: views.view(SHARD) };
}

describe.each(["Redis", "embedded"])("a view: %s", (backend) => {
  test("ranges agree with a sorted list", async () => {
    const { views, view } = await open(backend);
    const text = fc.string({ unit: fc.constantFrom("a", "b", "\0", "\uffff", "😀", "(", "["), maxLength: 3 });
    const bytes = (member) => Buffer.from(member);
    const members = [...new Set(fc.sample(text, { seed: 1, numRuns: 400 }))].map((rest) => `k${rest}`);
    members.sort((a, b) => bytes(a).compare(bytes(b)));
    await view.step("", "s", { ...NONE, added: [...members, "j", "l"] });
    await views.view(NEIGHBOUR).step("", "s", { ...NONE, added: ["kaaaa"] });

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
    const [first, rival] = [await Stepper.open(view, "store"), await Stepper.open(view, "store")];
    const chunk = (next) => ({ records: [], next, end: next, gaps: false });
    expect([await first.step(chunk(5)), await rival.step(chunk(3))]).toEqual([true, false]);
    await view.clear((await view.get([])).stamp);
    expect(await first.step(chunk(9))).toBe(false);
    expect((await view.get([])).stamp).toBe("");
  });

  test("a view built over compacted gaps serves nobody until it has caught up", async () => {
    const { view } = await open(backend);
    const stepper = await Stepper.open(view, "store");
    const reach = async () => reachOf((await view.get([])).stamp, "store");
    await stepper.step({ records: [], next: 5, end: 20, gaps: true });
    expect(await reach()).toBe(0);
    await stepper.step({ records: [], next: 20, end: 30, gaps: false });
    expect(await reach()).toBe(20);
  });
});

test("a Redis step that fails halfway leaves a view that nobody trusts, and that is built again", async () => {
  const { redis, view } = await open("Redis");
  await view.step("", "s", NONE);
  await redis.call("set", "n:{envelopes-0}:index", "not a sorted set");
  await expect(
    view.step("s", "t", { rows: [["r", Buffer.from("half")]], added: ["m"], removed: [] }),
  ).rejects.toThrow(/WRONGTYPE/);
  expect(reachOf((await view.get([])).stamp, "store")).toBe(0);
  expect((await Stepper.open(view, "store")).position).toBe(0);
  expect((await view.get(["r"])).values).toEqual([null]);
});

test("a purge has left Redis when it returns", async () => {
  const store = await deploy(KAFKA);
  for (const n of range(20)) {
    await store.http.put(`p/PURGED/${n}`, 1);
    await store.http.ok("state.purge", { prefix: "p" });
    expect(String(await store.redis.call("hvals", `${store.namespace}:{envelopes-0}:rows`))).not.toContain(
      "PURGED",
    );
  }
});
