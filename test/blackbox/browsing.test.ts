import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { BACKENDS, deploy } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { deployGuarded } from "../support/tokens.ts";

test.each(BACKENDS)(
  "browsing gives each key or folder once, with its count, at any depth and page size: $name",
  async (shape) => {
    const { root, as } = await deployGuarded(shape);
    const segment = fc.constantFrom("a", "a-", "a0", "é", "");
    const keys = [
      ...new Set(
        fc
          .sample(fc.array(segment, { minLength: 1, maxLength: 5 }), { seed: 10, numRuns: 400 })
          .map((parts) => parts.join("/")),
      ),
    ].filter(Boolean);
    await root.ok("state.batch", { ops: keys.map((key) => ({ op: "put", key, seq: 1, state: { state: 1 } })) });
    const scoped = await as("scoped", "read", "--prefix", "a/a", "--prefix", "a/é/");
    const reached = keys.filter((key) => /^a\/(a$|a\/|é\/)/.test(key));

    for (const [http, visible] of [
      [root, keys],
      [scoped, reached],
    ]) {
      for (const [prefix, depth, limit] of [
        ["", 1, 2],
        ["", 2, 7],
        ["a", 1, 1],
        ["a/", 1, 100],
        ["a/a/", 2, 3],
      ]) {
        const counts = new Map();
        for (const key of visible.filter((key) => key.startsWith(prefix)).sort()) {
          const folder = new RegExp(`^${prefix}([^/]*/){${depth}}`).exec(key)?.[0];
          counts.set(folder ?? key, folder && (counts.get(folder) ?? 0) + 1);
        }
        const entries = (await http.pages("state.browse", { prefix, depth, limit })).flatMap(
          (page) => page.entries,
        );
        expect(entries.map(({ name, keys }) => [name, keys])).toEqual([...counts]);
      }
    }

    await sleep(5);
    await root.put("é/é/manifest/agent", 1);
    const [{ time }] = (await root.ok("state.history", { key: "é/é/manifest/agent" })).versions;
    expect((await root.ok("state.browse", { prefix: "é/é" })).entries.at(-1)).toMatchObject({ name: "é/é/", time });
  },
);

test.each(BACKENDS)(
  "a folder's time is that of its latest put, wherever among its keys that is: $name",
  async (shape) => {
    const { http } = await deploy(shape);
    for (const folder of ["p/a/", `p/${"long".repeat(40)}/`, `p/deep${"/".repeat(14)}`]) {
      const keys = range(200, 100).map((n) => `${folder}run/${n}`);
      await http.ok("state.commit", { ops: keys.map((key) => ({ op: "put", key, seq: 1, state: { state: 1 } })) });
      const timeOf = async (key) => (await http.ok("state.history", { key })).versions[0].time;
      const shown = async () => {
        const entriesUnder = async (prefix) => (await http.ok("state.browse", { prefix })).entries;
        return [(await entriesUnder(folder))[0].time, (await entriesUnder(""))[0].time];
      };
      for (const key of [keys[80], keys[120]]) await sleep(5).then(() => http.put(key, 2));
      expect(await shown()).toEqual(Array(2).fill(await timeOf(keys[120])));
      await http.ok("state.delete", { key: keys[120] });
      expect(await shown()).toEqual(Array(2).fill(await timeOf(keys[80])));
      await http.ok("state.purge", { prefix: keys[80] });
      expect(await shown()).toEqual(Array(2).fill(await timeOf(keys[0])));
    }
  },
);

test.each(BACKENDS)("tasks and chains list in either order: $name", async (shape) => {
  const { http } = await deploy(shape);
  const seqs = [0, ...range(20, 1), 40];
  for (const seq of seqs) {
    await http.ok("calls.append", { call: { principal: "p", seq } });
    await http.ok("tasks.put", { task: { task_id: `t${seq}`, updated_at: seq, document: 1 } });
  }
  const calls = async (body) =>
    (await http.pages("calls.list", { principal: "p", limit: 3, ...body })).flatMap((page) =>
      page.calls.map(({ seq }) => seq),
    );
  expect(await calls({ order: "newest" })).toEqual(seqs.toReversed());
  expect([await calls({ order: "newest", from_seq: 17 }), await calls({ from_seq: 17 })]).toEqual([
    range(18).reverse(),
    [17, 18, 19, 20, 40],
  ]);
  const tasks = (
    await http.pages("tasks.list", { order: "oldest", updated_since: 3, limit: 4, documents: false })
  ).flatMap((page) => page.tasks);
  expect(tasks.map(({ updated_at, document }) => document ?? updated_at)).toEqual(seqs.slice(3));
});
