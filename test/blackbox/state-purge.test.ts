import { describe, expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { BACKENDS, deploy } from "../support/deployment.ts";
import { range } from "../support/http.ts";

const historyOf = async (http, key) => (await http.ok("state.history", { key })).versions.map(({ seq }) => seq);

describe.each(BACKENDS)("purging state: $name", (shape) => {
  test("a purge takes whole segments, with their history and their deleted keys", async () => {
    const store = await deploy(shape);
    const { http } = store;
    const taken = ["p/a1", "p/a1/", ...range(600).map((n) => `p/a1/run/${n}`)];
    const kept = ["p/a", "p/a1\0", "p/a1.", "p/a10", "p/a10/run/1"];
    for (const seq of [1, 2]) {
      await http.ok("state.batch", {
        ops: [...taken, ...kept].map((key) => ({ op: "put", key, seq, state: { state: seq } })),
      });
    }
    const { revision } = (await http.put("p/a1/deleted", 1)).body;
    await http.ok("state.delete", { key: "p/a1/deleted" });
    await http.put("p/a1/tombstone", 9, null);

    expect((await http.call("state.purge", { prefix: "" })).status).toBe(400);
    expect(await http.ok("state.purge", { prefix: "p/a1", dry_run: true })).toEqual({ purged: 602 });
    const counts = await Promise.all(range(2).map(() => http.ok("state.purge", { prefix: "p/a1" })));
    expect(counts[0].purged + counts[1].purged).toBe(602);
    expect((await http.put("p/a1/deleted", 5)).status).toBe(200);

    await store.crash();
    expect((await http.ok("state.list", { prefix: "" })).keys.map(({ key }) => key)).toEqual(
      [...kept, "p/a1/deleted"].sort(),
    );
    expect(await historyOf(http, "p/a1/deleted")).toEqual([5]);
    for (const version of [{ revision }, { seq: 1 }])
      expect(await http.stateOf("p/a1/deleted", version)).toBeUndefined();
    expect([await historyOf(http, "p/a1/run/1"), await historyOf(http, "p/a10")]).toEqual([[], [2, 1]]);
    expect((await http.put("p/a1/tombstone", 1)).status).toBe(200);
    const { purges } = await http.ok("purges.list", {});
    expect(purges.map(({ kind, count }) => [kind, count]).sort()).toEqual(
      counts.map(({ purged }) => ["state", purged]).sort(),
    );
    expect(await http.ok("state.purge", { prefix: "p/" })).toEqual({ purged: 7 });
  });

  test("a credential keeps no history", async () => {
    const store = await deploy(shape);
    const { http } = store;
    const [key, deleted] = ["p/a1/cred/github", "p/a1/cred/old"];
    const first = (await http.put(key, 1, "first")).body;
    const second = await http.put(key, 2, "second", { if_revision: first.revision, request_id: "2" });
    const { revision } = (await http.put(deleted, 1)).body;
    for (const _ of range(2))
      await http.ok("state.commit", {
        ops: [{ op: "delete", key: deleted, if_revision: revision }],
        request_id: "d",
      });

    await store.crash();
    expect((await http.put(key, 2, "second", { if_revision: first.revision, request_id: "2" })).body).toEqual(
      second.body,
    );
    expect((await http.call("state.delete", { key: deleted, if_revision: revision })).status).toBe(409);
    expect([await historyOf(http, key), await historyOf(http, deleted)]).toEqual([[2], []]);
    for (const version of [{ seq: 1 }, { revision: first.revision }])
      expect(await http.stateOf(key, version)).toBeUndefined();
    expect(await http.stateOf(deleted, { seq: 1 })).toBeUndefined();
    expect(await http.ok("purges.list", {})).toEqual({ purges: [] });
  });

  test("retention takes what its rules name, and never a latest version or an unfinished task", async () => {
    const flags = [
      "--retain-history",
      "1s",
      "--retain-history",
      "audit=1d",
      "--retain-tasks",
      "1h",
      "--retain-calls",
      "1h",
      "--latest-only",
      "pin",
    ];
    const store = await deploy({ ...shape, flags });
    const { http } = store;
    const now = Math.floor(Date.now() / 1000);
    for (const kind of ["audit", "pin", "run", "gone"])
      for (const seq of range(20, 1)) await http.put(`p/a/${kind}/1`, seq);
    await http.put("p/a/tombstone/1", 4, null);
    await http.ok("state.delete", { key: "p/a/gone/1" });
    for (const [task_id, state, updated_at] of [
      ["waiting", "input-required", 1],
      ["recent", "completed", now],
      ["old", "completed", now - 4000],
    ]) {
      await http.ok("tasks.put", { task: { task_id, state, updated_at } });
    }
    for (const ts of [now - 4000, now]) await http.ok("calls.record", { call: { principal: "p", ts } });

    await until("the history expired", async () => (await historyOf(http, "p/a/gone/1")).length === 0);
    // Each rule also runs at start.
    await store.crash();
    await until("the task expired", async () => (await http.ok("tasks.list", {})).total === 2);
    await until("the call expired", async () => (await http.ok("calls.verify", { principal: "p" })).purged === 1);
    await until("the versions expired", async () => (await historyOf(http, "p/a/run/1")).length === 1);
    expect((await http.ok("tasks.list", {})).tasks.map(({ task_id }) => task_id)).toEqual(["recent", "waiting"]);
    expect([await historyOf(http, "p/a/pin/1"), await http.stateOf("p/a/run/1")]).toEqual([[20], "p/a/run/1@20"]);
    expect(await historyOf(http, "p/a/audit/1")).toHaveLength(20);
    expect((await http.put("p/a/tombstone/1", 3)).status).toBe(409);
    const { purges } = await http.ok("purges.list", {});
    expect(new Set(purges.map(({ kind, retention }) => `${kind} ${retention}`))).toEqual(
      new Set(["history true", "tasks true", "calls true"]),
    );
  });
});
