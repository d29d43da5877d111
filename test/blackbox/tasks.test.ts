import { describe, expect, test } from "vitest";
import { chainOf, EVENT, TASK } from "../support/chains.ts";
import { BACKENDS, deploy, SPLIT } from "../support/deployment.ts";
import { inParallel, range } from "../support/http.ts";
import { callTool, HANDSHAKE, rpc, STATELESS } from "../support/mcp.ts";

const MAX = "9223372036854775807";
const NEAR_TWINS = ["id", "ID", "id ", "id\0", "id:", "id:1", "{id}", "id}", "i".repeat(2048), "😀"];
const TERMINAL = [
  "completed",
  "failed",
  "canceled",
  "rejected",
  ...["COMPLETED", "FAILED", "CANCELED", "CANCELLED", "REJECTED"].map((state) => `TASK_STATE_${state}`),
];
const NOT_TERMINAL = [
  "input-required",
  "auth-required",
  "working",
  "",
  "Completed",
  "completed ",
  "cancelled",
  "TASK_STATE_UNKNOWN",
];

const ids = ({ tasks }) => tasks.map(({ task_id }) => task_id);

describe.each([...BACKENDS, { name: "a process for each role", ...SPLIT }])(
  "tasks and events, read after a crash: $name",
  (shape) => {
    test("every field round-trips at 0 and at 2^63-1, and a document keeps its bytes", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const document = String.raw`{ "n":9007199254740993, "f":1.0, "s":"\ud83d", "state":{"state":1,"state":2} }`;
      const task = (id, n, doc) =>
        `{"task_id":"${id}","context_id":"c","principal":"p","direction":"in","state":"s","agent_id":"a","artifact_cursor":${n},"push_callback":"u","created_at":${n},"updated_at":${n},"document":${doc}}`;
      const event = (n) =>
        `{"task_id":"t","seq":${n},"ts":${n},"kind":"k","context_id":"c","principal":"p","agent_id":"a","state":"s","request_id":"r","prev_hash":"${"AB".repeat(32)}","hash":"${"ab".repeat(32)}","digest_version":${n}}`;
      const tasks = [
        task("max", MAX, document),
        task("large", 1, `[${document},"${"x".repeat(1e5)}"]`),
        task("zero", 0, "null"),
      ];
      for (const text of tasks) await http.ok("tasks.put", `{"task":${text}}`);
      for (const n of [MAX, 0]) await http.ok("events.append", `{"event":${event(n)}}`);
      await http.ok("tasks.put", { task: { task_id: "bare" } });
      await http.ok("events.append", { event: { task_id: "bare", seq: 1 } });
      expect(
        (await http.call("tasks.put", `{"task":${task("over", "9223372036854775808", 1)}}`)).body.detail,
      ).toMatch(/"task.artifact_cursor" must be/);
      expect((await http.call("events.append", { event: { task_id: "t" } })).body.detail).toMatch(
        /"event.seq" is missing/,
      );
      expect((await http.call("tasks.put", { task: { task_id: "t", stat: "" } })).body.detail).toMatch(
        /Unknown field "task.stat"/,
      );

      await store.crash();
      for (const [index, task_id] of ["max", "large", "zero"].entries())
        expect((await http.call("tasks.get", { task_id })).text).toBe(tasks[index]);
      expect((await http.call("tasks.list", { principal: "p" })).text).toBe(`{"tasks":[${tasks}],"total":3}`);
      expect((await http.call("events.list", { task_id: "t" })).text).toBe(
        `{"events":[${event(0)},${event(MAX)}]}`,
      );
      expect(await http.ok("tasks.get", { task_id: "bare" })).toEqual({ ...TASK, task_id: "bare" });
      expect(await http.ok("events.list", { task_id: "bare" })).toEqual({
        events: [{ ...EVENT, task_id: "bare", seq: 1 }],
      });
      expect((await callTool(http, STATELESS, "tasks.get", { task_id: "max" })).text).toContain(
        `"structuredContent":{"task":${tasks[0]},`,
      );
      expect((await http.call("tasks.get", { task_id: "t" })).status).toBe(404);
      expect(await http.ok("events.list", { task_id: "unknown" })).toEqual({ events: [] });
    });

    test("a put replaces the row, if_revision makes it exact, and near twins stay apart", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const put = (task, if_revision?) => http.call("tasks.put", { task: { task_id: "t", ...task }, if_revision });
      const first = await put({ state: "working", agent_id: "a", document: 1 }, "");
      const second = await put({ state: "input-required" }, first.body.revision);
      for (const id of NEAR_TWINS) {
        await put({ task_id: id, principal: id, context_id: id, state: id });
        await http.ok("events.append", { event: { task_id: id, seq: 1, kind: id } });
      }

      await store.crash();
      expect((await put({ state: "input-required" }, first.body.revision)).status).toBe(409);
      for (const stale of [first.body.revision, ""]) {
        expect((await put({ state: "canceled" }, stale)).body).toMatchObject({
          status: 409,
          code: "conflict",
          revision: second.body.revision,
        });
      }
      expect(await http.call("tasks.get", { task_id: "t" })).toMatchObject({ revision: second.body.revision });
      expect(await http.ok("tasks.get", { task_id: "t" })).toEqual({
        ...TASK,
        task_id: "t",
        state: "input-required",
      });
      const racers = await Promise.all(range(20).map((n) => put({ agent_id: `${n}` }, second.body.revision)));
      expect(racers.filter(({ status }) => status === 200)).toHaveLength(1);
      for (const id of NEAR_TWINS) {
        for (const field of ["principal", "context_id", "state"])
          expect(ids(await http.ok("tasks.list", { [field]: id }))).toEqual([id]);
        expect((await http.ok("events.list", { task_id: id })).events).toMatchObject([{ kind: id }]);
      }
    });

    test("a list is newest first under every combination of filters, with an exact total on each page", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const states = ["working", "completed", "odd", "odder", "TASK_STATE_FAILED"];
      const tasks = range(620).map((n) => ({
        task_id: `t${n}`,
        principal: ["", "p"][n % 2],
        context_id: `c${n % 3}`,
        state: states[n % 5],
        updated_at: (n * 37) % 300,
      }));
      await inParallel(tasks, (task) =>
        http.ok("tasks.put", { task: { ...task, state: "submitted", principal: "old", updated_at: 999 } }),
      );
      await inParallel(tasks, (task) => http.ok("tasks.put", { task }));
      tasks.sort((a, b) => b.updated_at - a.updated_at || (a.task_id < b.task_id ? 1 : -1));

      await store.crash();
      const filters = [{ principal: "" }, { context_id: "c1" }, { state: "odd" }, { updated_since: 150 }];
      for (const mask of range(16)) {
        const filter = Object.assign({}, ...filters.filter((_, bit) => mask & (1 << bit)));
        const { updated_since = 0, ...equal } = filter;
        const expected = tasks.filter(
          (task) =>
            task.updated_at >= updated_since &&
            Object.entries(equal).every(([name, value]) => task[name] === value),
        );
        expect(ids(await http.ok("tasks.list", filter))).toEqual(ids({ tasks: expected }));
        const pages = await http.pages("tasks.list", { ...filter, limit: 47 });
        expect(pages.flatMap(ids)).toEqual(ids({ tasks: expected }));
        expect(new Set(pages.map(({ total }) => total))).toEqual(new Set([expected.length]));
      }
      expect(await http.ok("tasks.list", { principal: "old" })).toEqual({ tasks: [], total: 0 });
    });

    test("events upsert, may come before their task and out of order, and verify as a chain", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const append = (event) => http.ok("events.append", { event });
      const verify = (task_id) => http.ok("events.verify", { task_id });
      const events = chainOf({ task_id: "t", digest_version: 2 }, range(40));
      await append({ ...events[4], kind: "replaced later" });
      for (const event of events.toReversed()) if (event.seq !== 20) await append(event);
      expect(await verify("t")).toEqual({ ok: false, count: 19, seq: 21, kind: "sequence_break" });
      await append(events[19]);
      await http.ok("tasks.put", { task: { task_id: "t" } });
      const [one, two] = chainOf({ task_id: "u" }, [1, 2]);
      for (const event of [one, { ...two, prev_hash: "other" }]) await append(event);
      await append({ ...one, task_id: "v" });

      await store.crash();
      expect((await http.pages("events.list", { task_id: "t", limit: 7 })).flatMap((page) => page.events)).toEqual(
        events,
      );
      expect(await verify("t")).toEqual({ ok: true, count: 40 });
      expect(await verify("u")).toMatchObject({ ok: false, seq: 2, kind: "link_mismatch" });
      expect(await verify("v")).toMatchObject({ ok: false, seq: 1, kind: "digest_mismatch" });
      expect(await verify("none")).toEqual({ ok: true, count: 0 });
    });

    test("a purge takes terminal tasks strictly before the cut-off, with their events and no other's", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const add = async (task_id, state, updated_at) => {
        await http.ok("tasks.put", { task: { task_id, state, updated_at, principal: task_id } });
        for (const seq of [1, 100])
          await http.ok("events.append", { event: { task_id, seq, ts: 5000 * (seq - 1) } });
      };
      for (const state of [...TERMINAL, ...NOT_TERMINAL]) await add(`old ${state}`, state, 99);
      await add("at the cut-off", "completed", 100);
      for (const event of chainOf({ task_id: "orphan" }, [1, 100, 1, 200]))
        await http.ok("events.append", { event });
      await http.ok("events.append", { event: { task_id: "lone orphan", seq: 1, ts: 1 } });

      expect(await http.ok("tasks.purge", { before: 100, orphans: true, dry_run: true })).toEqual({
        purged: 9,
        orphans: 3,
      });
      expect(await http.ok("tasks.purge", { before: 100 })).toEqual({ purged: 9 });
      expect((await http.ok("events.list", { task_id: "orphan" })).events).toHaveLength(4);
      expect(await http.ok("tasks.purge", { before: 100, orphans: true })).toEqual({ purged: 0, orphans: 3 });
      expect((await http.call("tasks.purge", { before: 1e11 })).body.detail).toMatch(/milliseconds/);
      await http.ok("tasks.put", { task: { task_id: "old failed", state: "failed", updated_at: 1 } });

      await store.crash();
      const left = ["at the cut-off", "old failed", ...NOT_TERMINAL.map((state) => `old ${state}`)];
      expect(ids(await http.ok("tasks.list", {})).sort()).toEqual(left.sort());
      const eventCount = async (task_id) => (await http.ok("events.list", { task_id })).events.length;
      for (const state of TERMINAL) expect(await eventCount(`old ${state}`)).toBe(0);
      for (const state of NOT_TERMINAL) expect(await eventCount(`old ${state}`)).toBe(2);
      expect([await eventCount("orphan"), await eventCount("lone orphan")]).toEqual([2, 0]);
      expect(await http.ok("events.verify", { task_id: "orphan" })).toEqual({ ok: true, count: 2, purged: 2 });
      // An event put into a hole is checked against its neighbours like any other.
      const [refill] = chainOf({ task_id: "orphan", kind: "forged" }, [1]);
      await http.ok("events.append", { event: refill });
      expect(await http.ok("events.verify", { task_id: "orphan" })).toMatchObject({
        ok: false,
        seq: 2,
        kind: "link_mismatch",
      });
      const record = { time: expect.any(String), token: "", kind: "tasks", before: 100 };
      expect((await http.pages("purges.list", { limit: 1 })).flatMap(({ purges }) => purges)).toEqual([
        { ...record, count: 0, orphans: 3 },
        { ...record, count: 9 },
      ]);
    });

    test("purges that run at once count each task once, and none is offered over MCP", async () => {
      const { http } = await deploy(shape);
      await inParallel(range(2500), (n) =>
        http.ok("tasks.put", { task: { task_id: `t${n}`, state: TERMINAL[n % 2], updated_at: 1 } }),
      );
      const { tools } = (await rpc(http, HANDSHAKE, "tools/list")).body.result;
      expect(tools.filter(({ name }) => name.endsWith(".purge"))).toEqual([]);
      expect((await callTool(http, HANDSHAKE, "tasks.purge", { before: 1 })).body.error.code).toBe(-32602);

      const counts = await Promise.all(range(3).map(() => http.ok("tasks.purge", { before: 2 })));
      expect(counts.reduce((sum, { purged }) => sum + purged, 0)).toBe(2500);
      expect(await http.ok("tasks.list", {})).toEqual({ tasks: [], total: 0 });
    });
  },
);
