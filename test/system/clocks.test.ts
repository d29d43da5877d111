import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { cli } from "../support/cli.ts";
import { WrongClock, YEAR_MS } from "../support/clock.ts";
import { BACKENDS, deploy, EMBEDDED, KAFKA, prepare, SPLIT, scratch } from "../support/deployment.ts";
import { ERASING, newMarker, untilGone } from "../support/disks.ts";
import { openFeed } from "../support/feed.ts";

const KEY = "p/a/run/1";
const RETAIN = ["--retain-calls", "30d", "--retain-tasks", "30d", "--retain-history", "30d"];
const seconds = () => Math.floor(Date.now() / 1000);
const isNow = (time) => Math.abs(Date.parse(time) - Date.now()) < 180_000;

async function skewOf({ url }, against: string): Promise<number> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return (
    Number(new RegExp(`^statekeel_clock_skew_seconds\\{against="${against}"\\} (.*)`, "m").exec(text)?.[1]) * 1000
  );
}

/** Records that 30 days of retention must keep, under a name of their own. */
async function addFresh(http, name: string) {
  for (const [task_id, ts] of [
    [`${name}-dated`, seconds()],
    [`${name}-undated`, 0],
    [`${name}-ms`, Date.now()],
  ]) {
    await http.ok("tasks.put", { task: { task_id, state: "completed", updated_at: ts } });
    await http.ok("calls.record", { call: { principal: name, ts } });
  }
  for (const seq of [1, 2]) await http.put(`p/${name}/run/1`, seq);
}

const countsOf = async (http, name: string) => [
  (await http.ok("tasks.list", {})).tasks.filter(({ task_id }) => task_id.startsWith(name)).length,
  (await http.ok("calls.list", { principal: name })).calls.length,
  (await http.ok("state.history", { key: `p/${name}/run/1` })).versions.length,
];
const ALL_KEPT = [3, 3, 2];

/** Rules run at start. Records from 1971 are old by every clock here, and their going shows that the rules ran. */
async function restartAndRetain(store) {
  const { http } = store;
  await http.ok("tasks.put", { task: { task_id: "ancient", state: "completed", updated_at: 4e7 } });
  await http.ok("calls.record", { call: { principal: "ancient", ts: 4e7 } });
  return async () => {
    await store.kill();
    await store.start();
    await until("retention ran", async () => (await countsOf(http, "ancient")).every((count) => count === 0));
  };
}

const ROLES = [
  ...["api", "writer", "projector"].map((role, at) => ({ name: `the ${role} alone`, shape: SPLIT, at })),
  { name: "one process on Kafka", shape: KAFKA, at: 0 },
  { name: "embedded", shape: EMBEDDED, at: 0 },
];

test.each(ROLES)(
  "a clock that is a year fast, and then slow, loses nothing and leaves right times: $name",
  async ({ shape, at }) => {
    const store = await prepare({ ...shape, flags: RETAIN });
    const { http } = store;
    const clock = new WrongClock();
    Object.assign(store.servers[at].env, clock.env);
    await store.start();
    await addFresh(http, "first");

    const names = ["first"];
    for (const [name, errorMs] of [
      ["fast", YEAR_MS],
      ["right", 0],
      ["slow", -YEAR_MS],
      ["last", 0],
    ]) {
      const restart = await restartAndRetain(store);
      // It jumps under a running process, which then starts again with it.
      clock.set(errorMs);
      await addFresh(http, name);
      await http.put(KEY, names.push(name));
      await restart();
      for (const kept of names) expect([name, kept, await countsOf(http, kept)]).toEqual([name, kept, ALL_KEPT]);
      if (shape !== EMBEDDED)
        expect(Math.round((await skewOf(store.servers[at], "redis")) / YEAR_MS) + 0).toBe(errorMs / YEAR_MS);
      else if (errorMs > 0) expect(Math.round((await skewOf(store.servers[at], "log")) / YEAR_MS)).toBe(1);
    }

    const { versions } = await http.ok("state.history", { key: KEY });
    const times = versions.map(({ time }) => time);
    expect([times.filter(isNow), times]).toEqual([times, times.toSorted().reverse()]);
    for (const { seq, time } of versions) expect(await http.stateOf(KEY, { as_of: time })).toBe(`${KEY}@${seq}`);
    expect((await http.ok("purges.list", {})).purges.filter(({ time }) => !isNow(time))).toEqual([]);
    expect(await http.ok("calls.purge", { before: seconds() + 60 })).toEqual({ purged: 15 });
    expect(await http.ok("tasks.purge", { before: seconds() + 60 })).toEqual({ purged: 15 });
  },
);

test("after one start with a fast clock, an embedded store answers, erases and exports by the right one", async () => {
  const store = await prepare({ ...EMBEDDED, flags: ERASING });
  const { http } = store;
  const [clock, marker] = [new WrongClock(), newMarker()];
  Object.assign(store.servers[0].env, clock.env);
  for (const [seq, errorMs] of [0, YEAR_MS, 0].entries()) {
    await store.kill();
    clock.set(errorMs);
    await store.start();
    await http.put(KEY, seq + 1);
    await http.put(`p/gone/run/${seq}`, 1, marker);
    await http.ok("state.purge", { prefix: "p/gone" });
    if (errorMs) await untilGone(store, marker);
  }
  await untilGone(store, marker);

  expect(await http.stateOf(KEY, { as_of: new Date().toISOString() })).toBe(`${KEY}@3`);
  const [{ time }] = (await http.ok("state.history", { key: KEY })).versions;
  expect((await http.ok("state.browse", { prefix: "" })).entries).toEqual([{ name: "p/", keys: 1, time }]);
  const changes = await (await openFeed(http, "stream=state&from=start")).has(6);
  expect(changes.filter((change) => !isNow(change.time))).toEqual([]);

  const [file, target] = [join(scratch("export"), "export.ndjson"), await deploy(EMBEDDED)];
  expect([
    (await cli(["export", "--url", http.url, file])).code,
    (await cli(["import", "--url", target.http.url, file])).code,
  ]).toEqual([0, 0]);
  expect((await target.http.ok("state.history", { key: KEY })).versions.map(({ time }) => isNow(time))).toEqual([
    true,
    true,
    true,
  ]);
});

test("a store that was off for a year starts, with the right time", async () => {
  const store = await prepare(EMBEDDED);
  const clock = new WrongClock(-YEAR_MS);
  Object.assign(store.servers[0].env, clock.env);
  await store.start();
  await store.http.put(KEY, 1);
  await store.kill();
  clock.set(0);
  await store.start();
  await store.http.put(KEY, 2);
  const { versions } = await store.http.ok("state.history", { key: KEY });
  expect(versions.map(({ time }) => Math.round((Date.now() - Date.parse(time)) / YEAR_MS) + 0)).toEqual([0, 1]);
});

test.each([YEAR_MS, -YEAR_MS])("a writer whose clock is %i ms wrong still erases from Kafka", async (errorMs) => {
  const store = await prepare({ ...KAFKA, flags: ERASING });
  const [clock, marker] = [new WrongClock(errorMs), newMarker()];
  Object.assign(store.servers[0].env, clock.env);
  await store.start();
  await store.http.put(KEY, 1, marker);
  expect(await store.http.ok("state.purge", { prefix: "p" })).toEqual({ purged: 1 });
  await untilGone(store, marker);
});

test.each(BACKENDS)(
  "a record with no time, or one in milliseconds, is as old as its write: $name",
  async (shape) => {
    const { http } = await deploy(shape);
    const add = async (name) => {
      await addFresh(http, name);
      await http.ok("events.append", { event: { task_id: `${name}-orphan`, seq: 1, ts: Date.now() } });
      return http.ok("calls.record", { call: { principal: name } });
    };
    const { ts } = await add("old");
    expect(Math.abs(ts - seconds())).toBeLessThan(60);
    await sleep(1100);
    const before = seconds();
    await add("new");
    for (const dry_run of [true, false]) {
      expect(await http.ok("calls.purge", { before, dry_run })).toEqual({ purged: 4 });
      expect(await http.ok("tasks.purge", { before, dry_run, orphans: true })).toEqual({ purged: 3, orphans: 1 });
    }
    expect([await countsOf(http, "old"), await countsOf(http, "new")]).toEqual([
      [0, 0, 2],
      [3, 4, 2],
    ]);
  },
);
