import { Statekeel } from "@statekeel/client";
import { describe, expect, test } from "vitest";
import { chainOf } from "../support/chains.ts";
import { deploy, EMBEDDED, SPLIT } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { startRelay } from "../support/relay.ts";

const KEY = "p/a/run/1";
const put = (key, seq, state: unknown = seq, more = {}) => ({ op: "put", key, seq, state: { state }, ...more });
const statusesOf = async (answers) => (await Promise.all(answers)).map(({ status }) => status).sort();

describe.each([
  { name: "embedded", ...EMBEDDED },
  { name: "a process for each role", ...SPLIT },
])("retries: $name", (shape) => {
  test("of rivals who send the same bytes, one wins", async () => {
    const { http } = await deploy(shape);
    const race = (name, bodyOf) => statusesOf(range(3).map((me) => http.call(name, bodyOf(me))));
    const { revision } = (await http.put("p/a/inbox/1", 1)).body;
    const stock = (await http.put("p/a/stock/1", 1)).body;
    const task = await http.ok("tasks.put", { task: { task_id: "t" } });
    expect([
      await race("state.commit", (me) => ({
        ops: [{ op: "delete", key: "p/a/inbox/1", if_revision: revision }, put(`p/a/claim/${me}`, 1)],
      })),
      await race("state.put", (me) => ({
        key: "p/a/stock/1",
        seq: 2,
        state: { state: 1 },
        if_revision: stock.revision,
        request_id: `${me}`,
      })),
      await race("state.commit", (me) => ({ ops: [put("p/a/stock/1", 3, 0), put(`p/a/order/${me}`, 1)] })),
      await race("tasks.put", () => ({ task: { task_id: "t", state: "working" }, if_revision: task.revision })),
    ]).toEqual(Array(4).fill([200, 409, 409]));
    expect((await http.ok("state.list", { prefix: "p/a/" })).keys).toHaveLength(3);
  });

  test("a repeat gets its first answer through 15 later writes and a crash, and stores nothing", async () => {
    const store = await deploy(shape);
    const { http } = store;
    await http.put("p/a/cred/2", 1);
    const writes = [
      ["state.put", { key: KEY, seq: 1, state: { state: 1 } }],
      ["state.put", { key: "p/a/cred/1", seq: 1, state: { state: 1 }, if_revision: "" }],
      ["state.delete", { key: "p/a/cred/2" }],
      ["state.commit", { ops: [{ op: "delete", key: "p/a/none" }, put("p/a/x", 1), put("p/a/y", 1)] }],
      ["state.batch", { ops: [{ op: "delete", key: "p/b/x" }, put("p/b/x", 1), put("p/b/y", 1)] }],
      ["tasks.put", { task: { task_id: "t", state: "first" } }],
      ["events.append", { event: { task_id: "t", seq: 1, kind: "first" } }],
      ["calls.record", { call: { principal: "p" } }],
    ];
    const sendAll = () =>
      Promise.all(writes.map(([name, body]) => http.ok(name, { ...body, request_id: "é".repeat(64) })));
    const first = await sendAll();
    const keys = [KEY, "p/a/cred/1", "p/a/cred/2", "p/a/x", "p/a/y", "p/b/x", "p/b/y"];
    for (const seq of range(15, 2)) {
      const request_id = `later ${seq}`;
      await http.ok("state.batch", { ops: keys.map((key) => put(key, seq)), request_id });
      await http.ok("tasks.put", { task: { task_id: "t", state: `${seq}` }, request_id });
      await http.ok("events.append", { event: { task_id: "t", seq: 1, kind: `${seq}` }, request_id });
    }

    await store.crash();
    expect(await sendAll()).toEqual(first);
    expect(await Promise.all(keys.map((key) => http.stateOf(key)))).toEqual(keys.map(() => 16));
    expect([
      (await http.ok("tasks.get", { task_id: "t" })).state,
      (await http.ok("events.list", { task_id: "t" })).events[0].kind,
      (await http.ok("calls.list", { principal: "p" })).calls.length,
    ]).toEqual(["16", "16", 1]);
    expect((await http.put(KEY, 99, "changed", { request_id: "é".repeat(64) })).body).toEqual(first[0]);
    expect((await http.put(KEY, 99, 1, { request_id: "é".repeat(65) })).status).toBe(400);
  });

  test("REST takes the id as a parameter, and Idempotency-Key means nothing", async () => {
    const { http } = await deploy(shape);
    const send = (query, headers = {}) => http.send("PUT", `/v1/kv/${KEY}?${query}`, { state: query }, headers);
    const first = await send("seq=1&request_id=a", { "if-none-match": "*", "idempotency-key": "k" });
    expect((await send("seq=1&request_id=a", { "if-none-match": "*" })).body).toEqual(first.body);
    await http.send("DELETE", `/v1/kv/${KEY}?request_id=a`);
    await send("seq=1", { "idempotency-key": "k" });
    await http.send("DELETE", `/v1/kv/${KEY}?request_id=a&request_age_ms=5`);
    expect(await http.stateOf(KEY)).toBe("seq=1");
  });

  test("the client applies no write twice, however much comes between its attempts", async () => {
    const { http } = await deploy(shape);
    const relay = await startRelay(http.url);
    const [keel, rival] = [relay.url, http.url].map((url) => new Statekeel({ url, attempts: 2 }));
    const late = (write, between, times = 40) => {
      const meanwhile = async () => {
        for (const n of range(times)) await between(n);
      };
      Object.assign(relay, { lose: 1, meanwhile });
      return write().then(
        ({ ok = true }) => ok,
        ({ code }) => code,
      );
    };
    const churn = (key) => (n) =>
      n % 2 ? rival.state.delete({ key }) : rival.state.put({ key, seq: 9, state: { state: "theirs" } });
    const ours = (key, more = {}) => ({ key, seq: 1, state: { state: "ours" }, ...more });
    const event = (kind) => ({ event: { task_id: "e", seq: 1, kind } });
    await http.put("p/a/4", 1);

    expect([
      await late(() => keel.state.put(ours("p/a/1")), churn("p/a/1")),
      await late(() => keel.state.commit({ ops: [ours("p/a/2", { op: "put", if_revision: "" })] }), churn("p/a/2")),
      await late(() => keel.state.batch({ ops: [put("p/a/3", 1), put("p/a/3", 2)] }), churn("p/a/3")),
      await late(() => keel.state.delete({ key: "p/a/4" }), churn("p/a/4"), 41),
      await late(
        () => keel.tasks.put({ task: { task_id: "t", state: "ours" } }),
        () => rival.tasks.put({ task: { task_id: "t", state: "theirs" } }),
      ),
      // These leave nothing to search, so the caller is told that the outcome is unknown.
      await late(() => keel.state.put(ours("p/a/cred/1")), churn("p/a/cred/1")),
      await late(
        () => keel.events.append(event("ours")),
        (n) => rival.events.append(event(`${n}`)),
      ),
      await late(
        () => keel.state.put(ours("p/gone/1")),
        () => rival.state.purge({ prefix: "p/gone" }),
        1,
      ),
      await late(
        () => keel.tasks.put({ task: { task_id: "gone", state: "failed", updated_at: 1 } }),
        () => rival.tasks.purge({ before: 2 }),
        1,
      ),
      await late(
        () => keel.calls.record({ call: { principal: "a" } }),
        () => rival.calls.purge({ before: 9e9 }),
        1,
      ),
      await late(
        () => keel.calls.append({ call: chainOf({ principal: "b" }, [1])[0] }),
        () => rival.calls.purge({ before: 2 }),
        1,
      ),
    ]).toEqual([...Array(5).fill(true), ...Array(6).fill("outcome_unknown")]);

    expect((await http.ok("state.list", {})).keys).toEqual([{ key: "p/a/4", seq: 9 }]);
    expect((await http.ok("tasks.list", {})).tasks).toMatchObject([{ task_id: "t", state: "theirs" }]);
    expect((await http.ok("events.list", { task_id: "e" })).events[0].kind).toBe("39");
    expect(await http.ok("calls.principals", {})).toEqual({ principals: [] });
  });

  test("a first attempt that arrives after its own retry stores nothing, even once its record has forgotten that", async () => {
    const { http } = await deploy(shape);
    const late = [
      ["state.put", { key: "p/a/run/1", seq: 1, state: { state: 1 }, request_id: "r" }],
      ["tasks.put", { task: { task_id: "t", state: "working" }, request_id: "r" }],
    ];
    for (const [name, body] of late) await http.ok(name, { ...body, request_age_ms: 5 });
    await http.ok("state.purge", { prefix: "p" });
    for (let n = 0; n < 20; n++)
      await http.ok("tasks.put", { task: { task_id: "t", state: "completed" }, request_id: `${n}` });

    for (const [name, body] of late) expect((await http.call(name, body)).body.code).toBe("outcome_unknown");
    expect([(await http.ok("state.list", {})).keys, (await http.ok("tasks.get", { task_id: "t" })).state]).toEqual([
      [],
      "completed",
    ]);
    await http.ok("state.put", { ...late[0][1], key: "p/a/run/2" });
  });

  test("a repeat whose first attempt never came is stored, on a busy record and beside purges of others", async () => {
    const { http } = await deploy(shape);
    for (const n of range(40, 1)) {
      await http.put(KEY, n, n, { request_id: `${n}` });
      await http.ok("tasks.put", { task: { task_id: "t" }, request_id: `${n}` });
      await http.ok("calls.record", { call: { principal: "p", ts: 1 } });
    }
    await http.put("p/gone/1", 1);
    await http.ok("state.purge", { prefix: "p/gone" });
    await http.ok("calls.purge", { before: 2 });
    const repeat = { request_id: "lost", request_age_ms: 60_000 };
    expect((await http.put(KEY, 41, "stored", repeat)).status).toBe(200);
    await http.ok("tasks.put", { task: { task_id: "t", state: "stored" }, ...repeat });
    expect([
      await http.stateOf(KEY),
      (await http.ok("tasks.get", { task_id: "t" })).state,
      (await http.ok("calls.record", { call: { principal: "p" }, ...repeat })).seq,
    ]).toEqual(["stored", "stored", 41]);
  });
});
