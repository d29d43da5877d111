import { victimsOf } from "@statekeel/client";
import { expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { BACKENDS, deploy, EMBEDDED } from "../support/deployment.ts";
import { openFeed } from "../support/feed.ts";
import { deployGuarded } from "../support/tokens.ts";

test.each(BACKENDS)(
  "a scoped watcher hears what others purge of its own, and nothing of its neighbour's: $name",
  async (shape) => {
    const { root, as } = await deployGuarded(shape);
    const ann = await as("ann", "read", "--prefix", "p/ann", "--principal", "ann");
    for (const name of ["ann", "anna"]) {
      for (const rest of ["", "/run/1", "/cred/1"]) await root.put(`p/${name}${rest}`, 1);
      await root.ok("tasks.put", {
        task: { task_id: `${name}-task`, principal: name, state: "failed", updated_at: 1 },
      });
      await root.ok("events.append", { event: { task_id: `${name}-orphan`, principal: name, seq: 7, ts: 1 } });
      for (const ts of [1, 500, 1]) await root.ok("calls.record", { call: { principal: name, ts } });
    }
    const streams = ["state", "tasks", "calls"];
    const live = await Promise.all(streams.map((stream) => openFeed(ann, `stream=${stream}`)));
    const cursors = live.map(({ cursor }) => cursor);
    for (const name of ["anna", "ann"]) await root.ok("state.delete", { key: `p/${name}/cred/1` });
    await root.ok("state.purge", { prefix: "p" });
    await root.ok("tasks.purge", { before: 2, orphans: true });
    await root.ok("calls.purge", { before: 2 });
    const resumed = await Promise.all(streams.map((stream, at) => openFeed(ann, `stream=${stream}`, cursors[at])));

    for (const feeds of [live, resumed]) {
      const told = (await Promise.all(feeds.map((feed, at) => feed.has([2, 2, 1][at])))).flat();
      const about = (name) =>
        told.flatMap((change) => victimsOf(change, name)).map(({ digest: _, ...victim }) => victim);
      expect(["p/ann", "p/ann/run/1", "p/ann/cred/1", "ann-task", "ann-orphan", "ann"].flatMap(about)).toEqual([
        ...Array(3).fill({ type: "key", all: true }),
        { type: "task" },
        { type: "events", seqs: [7] },
        { type: "calls", seqs: [1, 3] },
      ]);
      expect(told.flatMap(({ victims }) => victims)).toHaveLength(6);
      expect(told.reduce((sum, { count, orphans }) => sum + count + orphans, 0)).toBe(7);
      expect(JSON.stringify(told)).not.toMatch(/p\/ann|-task/);
    }
  },
);

test("a credential is known by its envelope too, keeps no history whatever replaces it, and is not in the feed", async () => {
  const { http } = await deploy(EMBEDDED);
  const feed = await openFeed(http, "stream=state");
  const put = (key, seq, state) => http.ok("state.put", { key, seq, state });
  const history = (key) => http.ok("state.history", { key });
  const keys = ["org/team/a/cred/1", "org/team/a/cred/2", "org/team/a/cred/3"];
  for (const key of keys) for (const seq of [1, 2]) await put(key, seq, { kind: "cred", state: "SECRET" });
  expect(await history(keys[0])).toMatchObject({ versions: [{ seq: 2 }], latest_only: true });
  await put(keys[1], 3, { state: null });
  await http.ok("state.delete", { key: keys[2] });
  expect([(await history(keys[1])).versions.length, (await history(keys[2])).versions.length]).toEqual([1, 0]);
  await put("p/a/memory/cred/1", 1, { kind: "memory", state: "plain" });
  await http.ok("state.put", { key: "p/a/memory/cred/1", seq: 2, state: { kind: "memory", state: "last" } });
  expect((await history("p/a/memory/cred/1")).versions).toHaveLength(2);
  await until("the feed had the last put", () => JSON.stringify(feed.changes).includes("last"));
  expect(JSON.stringify(feed.changes)).not.toContain("SECRET");
});

test("a rule for one kind of key applies under a prefix with a slash, and a watcher hears that only history went", async () => {
  const { http } = await deploy({ ...EMBEDDED, flags: ["--retain-history", "1s", "--retain-history", "run=1d"] });
  const feed = await openFeed(http, "stream=state");
  const keys = ["run", "manifest"].map((kind) => [`org/team/a/${kind}/1`, kind]);
  for (const seq of [1, 2])
    for (const [key, kind] of keys) await http.ok("state.put", { key, seq, state: { kind, state: seq } });
  const purge = await until("retention ran", () => feed.changes.find(({ type }) => type === "purge"));
  expect(keys.map(([key]) => victimsOf(purge, key))).toMatchObject([[], [{ type: "key", all: false }]]);
  expect(await http.stateOf(keys[0][0], { seq: 1 })).toBe(1);
});
