import { connect } from "node:net";
import { OPERATION_NAMES, OPERATIONS } from "@statekeel/schemas";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../servers/process.ts";
import { chainOf } from "../support/chains.ts";
import { EMBEDDED, KAFKA, SPLIT } from "../support/deployment.ts";
import { Http, range } from "../support/http.ts";
import { callTool, rpc, STATELESS } from "../support/mcp.ts";
import { bearer, deployGuarded } from "../support/tokens.ts";

const envelope = { state: "written" };
const patch = [{ op: "add", path: "/state", value: "written" }];
const event = (task_id, principal) => ({ ...chainOf({ task_id, principal }, [1])[0] });

/** For each operation in the table, requests that aim at bob's data. */
const AIMED_AT_BOB = {
  "state.put": [{ key: "p/a10/run/bob", seq: 9, state: envelope }],
  "state.patch": [
    { key: "p/a10/run/bob", patch },
    { key: "p/a10/run/bob", patch: [{ op: "test", path: "/state", value: "a guess" }] },
    { key: "p/a10/run/absent", patch },
  ],
  "state.get": [{ key: "p/a10/run/bob" }, { key: "p/a10/run/bob", seq: 1 }],
  "state.list": [{ prefix: "" }, { prefix: "p/a1" }, { prefix: "p/a10/" }],
  "state.browse": [{}, { prefix: "p/", depth: 2 }, { prefix: "p/a10/" }],
  "state.delete": [{ key: "p/a10/run/bob" }],
  "state.history": [{ key: "p/a10/run/bob" }],
  "state.batch": [
    { ops: [{ op: "get", key: "p/a10/run/bob" }] },
    {
      ops: [
        { op: "put", key: "p/a10/run/bob", seq: 9, state: envelope },
        { op: "patch", key: "p/a10/run/bob", patch },
        { op: "delete", key: "p/a10/run/bob" },
      ],
    },
  ],
  "state.commit": [
    { ops: [{ op: "delete", key: "p/a10/run/bob" }] },
    { ops: [{ op: "patch", key: "p/a10/run/bob", patch }] },
  ],
  "state.purge": [
    { prefix: "p" },
    { prefix: "p/a10" },
    { prefix: "p/", dry_run: true },
    { prefix: "p/a10", keep_latest: true },
  ],
  "tasks.put": [
    { task: { task_id: "bob-task", principal: "alice" } },
    { task: { task_id: "bob-task", principal: "alice" }, if_revision: "" },
    { task: { task_id: "bob-orphan", principal: "alice" } },
    { task: { task_id: "new", principal: "bob" } },
    { task: { task_id: "new" } },
  ],
  "tasks.patch": [
    { task_id: "bob-task", task: { state: "working" } },
    { task_id: "bob-task", task: { principal: "alice" } },
    { task_id: "bob-task", patch: [{ op: "test", path: "", value: "a guess" }] },
    { task_id: "bob-task", task: {}, if_revision: "" },
    { task_id: "bob-orphan", task: { state: "working" } },
  ],
  "tasks.get": [
    { task_id: "bob-task" },
    { task_id: "bob-task", seq: 1 },
    { task_id: "bob-task", seq: 9 },
    { task_id: "bob-orphan" },
  ],
  "tasks.list": [{}, { principal: "bob" }, { context_id: "shared" }, { state: "completed", limit: 1 }],
  "tasks.purge": [{ before: 9 }, { before: 9, dry_run: true }],
  "events.append": [
    { event: event("bob-task", "alice") },
    { event: event("bob-task", "") },
    { event: event("bob-task", "bob") },
    { event: event("new", "") },
  ],
  "events.list": [{ task_id: "bob-task" }, { task_id: "bob-orphan" }],
  "events.verify": [{ task_id: "bob-task" }],
  "calls.append": [{ call: { principal: "bob", seq: 1 } }, { call: { principal: "bob", seq: 2 } }],
  "calls.record": [{ call: { principal: "bob" } }],
  "calls.list": [{ principal: "bob" }],
  "calls.principals": [{}],
  "calls.verify": [{ principal: "bob" }],
  "calls.purge": [{ before: 9 }, { before: 9, dry_run: true }],
  "purges.list": [{}],
  "store.status": [{}],
  "store.rebuild": [{}],
};

async function storeBobsData(root: Http) {
  await root.put("p/a10/run/bob", 1);
  await root.put("p/a10/gone", 1);
  await root.ok("state.purge", { prefix: "p/a10/gone" });
  await root.ok("tasks.put", {
    task: { task_id: "bob-task", principal: "bob", context_id: "shared", state: "completed" },
  });
  for (const id of ["bob-task", "bob-orphan"]) await root.ok("events.append", { event: event(id, "bob") });
  await root.ok("calls.record", { call: { principal: "bob" } });
  return () =>
    Promise.all([
      root.ok("state.history", { key: "p/a10/run/bob" }),
      root.ok("tasks.list", {}),
      ...["bob-task", "bob-orphan", "new"].map((task_id) => root.ok("events.list", { task_id })),
      root.ok("calls.list", { principal: "bob" }),
      root.ok("purges.list", {}),
    ]);
}

/** Whether an answer tells nothing: it is refused, in each of its parts, or has only empty lists and zeros. */
function tellsNothing(status: number, body): boolean {
  if (status !== 200) return status === 403;
  if (body.results) return body.results.every(({ code }) => code === "forbidden");
  return Object.values(body).every((value) => value === 0 || (Array.isArray(value) && value.length === 0));
}

test("every operation in the table has a case here", () => {
  expect(Object.keys(AIMED_AT_BOB).sort()).toEqual(OPERATION_NAMES.toSorted());
});

test.each([EMBEDDED, SPLIT])("no operation is open, by any interface: $backend", async (shape) => {
  const { store, root, as } = await deployGuarded(shape);
  const snapshot = await storeBobsData(root);
  const before = await snapshot();
  const [alice, reader, writer] = await Promise.all([
    as("alice", "admin", "--prefix", "p/a1", "--principal", "alice"),
    as("reader", "read"),
    as("writer", "write"),
  ]);

  for (const [name, bodies] of Object.entries(AIMED_AT_BOB)) {
    const lower = { read: [], write: [reader], admin: [reader, writer] }[OPERATIONS[name].right];
    for (const body of bodies) {
      const what = `${name} ${JSON.stringify(body)}`;
      for (const stranger of [store.http, new Http(store.http.url, bearer("keel_wrong"))]) {
        expect((await stranger.call(name, body)).status, what).toBe(401);
        expect((await callTool(stranger, STATELESS, name, body)).status, what).toBe(401);
      }
      for (const http of [alice, ...lower]) {
        const answer = await http.call(name, body);
        expect(tellsNothing(answer.status, answer.body), `${what}: ${answer.text}`).toBe(true);
        const tool = await callTool(http, STATELESS, name, body);
        expect(tellsNothing(tool.status, tool.body.result?.structuredContent), `${what}: ${tool.text}`).toBe(true);
      }
    }
  }
  for (const method of ["PUT", "PATCH", "GET", "DELETE"]) {
    const path = `/v1/kv/p/a10/run/bob${method === "PUT" ? "?seq=9" : ""}`;
    const body = { PUT: envelope, PATCH: patch }[method];
    expect([
      (await alice.send(method, path, body)).status,
      (await store.http.send(method, path, body)).status,
    ]).toEqual([403, 401]);
  }
  const { results } = await reader.ok("state.batch", {
    ops: AIMED_AT_BOB["state.batch"].flatMap(({ ops }) => ops),
  });
  expect(results.map(({ code }) => code)).toEqual([undefined, "forbidden", "forbidden", "forbidden"]);
  expect(await snapshot()).toEqual(before);

  // The same reads tell something to a token that may make them.
  for (const name of OPERATION_NAMES.filter((name) => OPERATIONS[name].right === "read")) {
    const answer = await reader.call(name, AIMED_AT_BOB[name][0]);
    expect([name, answer.status, tellsNothing(answer.status, answer.body)]).toEqual([name, 200, false]);
  }
});

test("a scoped token has all of its own, and history names it", async () => {
  const { root, as, tokens } = await deployGuarded({ ...EMBEDDED, partitions: 3 });
  await storeBobsData(root);
  const scope = [
    "--prefix",
    "p/a1",
    "--prefix",
    "p/a1/run",
    "--prefix",
    "q/",
    "--principal",
    "alice",
    "--principal",
    "a,b",
  ];
  const alice = await as("alice", "admin", ...scope);
  const keys = ["p/a1", "p/a1/run/1", "p/a1/run/2", "q/1/x", "q/2/x"];
  for (const key of keys) expect((await alice.put(key, 1)).status).toBe(200);
  for (const key of ["p/a1-x", "q"])
    expect([(await alice.put(key, 1)).status, (await root.put(key, 1)).status]).toEqual([403, 200]);
  const pages = await alice.pages("state.list", { prefix: "", limit: 1 });
  expect(pages.flatMap((page) => page.keys.map(({ key }) => key))).toEqual(keys);

  await root.put("p/a1", 2);
  expect((await alice.ok("state.history", { key: "p/a1" })).versions.map(({ token }) => token)).toEqual([
    "root",
    "alice",
  ]);

  for (const [updated_at, principal] of ["alice", "a,b"].entries()) {
    await alice.ok("tasks.put", { task: { task_id: principal, principal, updated_at } });
    await alice.ok("events.append", { event: { task_id: principal, seq: 1 } });
    await alice.ok("calls.record", { call: { principal } });
  }
  await alice.ok("state.patch", { key: "p/a1/run/1", patch });
  await alice.ok("tasks.patch", { task_id: "alice", task: { state: "working" } });
  expect((await alice.call("tasks.patch", { task_id: "alice", task: { principal: "bob" } })).status).toBe(403);
  // Another's task stays another's, whatever name a wider token puts on it.
  await root.ok("tasks.put", { task: { task_id: "bob-task", principal: "alice" } });
  expect(await alice.ok("tasks.list", {})).toMatchObject({
    total: 2,
    tasks: [{ task_id: "a,b" }, { task_id: "alice" }],
  });
  expect((await alice.ok("events.list", { task_id: "alice" })).events).toHaveLength(1);
  expect((await alice.pages("calls.principals", { limit: 1 })).map((page) => page.principals)).toEqual([
    ["a,b"],
    ["alice"],
  ]);
  expect(await alice.ok("state.purge", { prefix: "p/a1" })).toEqual({ purged: 3 });
  expect((await alice.ok("purges.list", {})).purges).toMatchObject([{ token: "alice", count: 3 }]);
  await tokens.run("revoke", "--name", "alice");
  expect(await (await as("alice", "read", "--prefix", "z")).ok("purges.list", {})).toEqual({ purges: [] });
});

test("MCP lists only the tools that a token may call", async () => {
  const { root, as } = await deployGuarded(EMBEDDED);
  const tools = async (http) =>
    (await rpc(http, STATELESS, "tools/list")).body.result.tools.map(({ name }) => name);
  expect(await tools(root)).toEqual(OPERATION_NAMES);
  expect(await tools(await as("r", "read", "--prefix", "p"))).toEqual([
    "state.get",
    "state.list",
    "state.browse",
    "state.history",
    "state.batch",
    "purges.list",
  ]);
  expect(
    (await tools(await as("a", "admin", "--principal", "x"))).filter((name) => /purge$|^st/.test(name)),
  ).toEqual([]);
});

test("an unscoped admin rebuilds the views through the API", async () => {
  const { store, root } = await deployGuarded(KAFKA);
  await root.put("k", 1);
  await root.stateOf("k");
  await store.redis.call("zrem", `${store.namespace}:{envelopes-0}:v2:index`, "kk");
  expect(await root.ok("store.rebuild", {})).toEqual({ ok: true, views: 3 });
  expect((await root.ok("state.list", {})).keys).toEqual([{ key: "k", seq: 1 }]);
});

test("a token that has spent its share of memory leaves room for another", async () => {
  const { store, secret, root, as } = await deployGuarded(EMBEDDED);
  const other = await as("other", "write");
  let begun = 0;
  for (const _ of range(4)) {
    const socket = connect(store.servers[0].port, "127.0.0.1").once("data", () => begun++);
    onTestFinished(() => void socket.destroy());
    const headers = `host: x\r\nauthorization: Bearer ${secret}\r\nexpect: 100-continue\r\ncontent-length: ${63 * 2 ** 20}`;
    socket.write(`POST /v1/state.batch HTTP/1.1\r\n${headers}\r\n\r\n`);
  }
  await until("the large requests began", () => begun === 4);
  const own = root.put("own", 1).catch(() => {});
  expect(await Promise.race([own, other.put("k", 1, "x".repeat(7e6))])).toMatchObject({ status: 200 });
  expect((await other.ok("state.list", {})).keys).toEqual([{ key: "k", seq: 1 }]);
});
