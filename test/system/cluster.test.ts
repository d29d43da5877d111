import { expect, onTestFinished, test } from "vitest";
import { balance, startFleet } from "../faults/fleet.ts";
import { freePort } from "../servers/process.ts";
import { startRedis } from "../servers/redis.ts";
import { overriding, statekeel } from "../servers/statekeel.ts";
import { deploy, EMBEDDED, KAFKA, prepare, SPLIT, scratch } from "../support/deployment.ts";
import { Http, inParallel, range } from "../support/http.ts";

async function tool(store, ...args) {
  const running = statekeel([...args, ...store.flags]);
  return { code: await running.exited, output: running.output };
}

const statusOf = async (store) => JSON.parse((await tool(store, "status", "--json")).output);
const ownersOf = async (store, role) =>
  [...new Set((await statusOf(store)).partitions.map((partition) => partition[role]))].sort();

function fleetOn(urlOf) {
  const fleet = startFleet(urlOf, 12, 5);
  onTestFinished(() => fleet.stop());
  return fleet;
}

test("writers and projectors share the partitions out, and take over from the dead with no error", async () => {
  const store = await deploy(SPLIT);
  const [, writer, projector] = store.servers;
  const fleet = fleetOn(() => store.http.url);
  const port = await freePort();
  const spare = await store.server(
    "--role",
    "writer,projector",
    "--host",
    "0.0.0.0",
    "--port",
    String(port),
    "--advertise",
    `http://127.0.0.1:${port}`,
  );
  await spare.start();
  const spareUrl = `http://127.0.0.1:${port}`;
  await expect.poll(() => ownersOf(store, "writer"), { timeout: 60_000 }).toEqual([writer.url, spareUrl].sort());
  await expect
    .poll(() => ownersOf(store, "projector"), { timeout: 60_000 })
    .toEqual([projector.url, spareUrl].sort());

  for (const victim of [writer, projector]) {
    await fleet.progress();
    await victim.stop();
  }
  await fleet.progress();
  await expect.poll(() => ownersOf(store, "projector"), { timeout: 60_000 }).toEqual([spareUrl]);
  await fleet.stop();
  expect([fleet.halts, fleet.retries()]).toEqual([[], []]);

  // Only members of the store may talk to a writer, and it serves no data.
  const stranger = new Http(spareUrl);
  for (const headers of [{}, { authorization: `Member ${"A".repeat(43)}` }]) {
    expect((await stranger.send("POST", "/internal/v2/writer", "x", headers)).status).toBe(401);
  }
  expect((await stranger.call("state.list", {})).body.code).toBe("unknown_route");
});

test("a process that wakes from a pause projects what another wrote meanwhile, with no further write", async () => {
  const store = await prepare(KAFKA);
  const [api, both, writer] = await Promise.all(
    ["api", "writer,projector", "writer"].map((roles) => store.server("--role", roles)),
  );
  await Promise.all([api.start(), both.start()]);
  const http = new Http(api.url);
  const putAll = (n) =>
    Promise.all([http.put("k", n), http.ok("tasks.put", { task: { task_id: "t", updated_at: n } })]);
  await putAll(1);
  await writer.start();
  await putAll(2);
  await http.ok("purges.list", {});
  both.process.child.kill("SIGSTOP");
  await putAll(3);
  both.process.child.kill("SIGCONT");
  expect([await http.stateOf("k"), (await http.ok("tasks.get", { task_id: "t" })).updated_at]).toEqual(["k@3", 3]);
});

test("an API says when it cannot reach a writer, and processes may advertise the same address", async () => {
  const store = await prepare({ ...SPLIT, flags: ["--advertise", `http://127.0.0.1:${await freePort()}`] });
  await store.start();
  expect((await store.http.put("k", 1)).body.detail).toMatch(/ECONNREFUSED/);
  expect(store.servers[0].process.output).toMatch(/waiting to send commands to the writer.*ECONNREFUSED/);
  expect((await statusOf(store)).members).toHaveLength(3);
});

test("a rolling restart under load shows clients no error", async () => {
  const store = await prepare({ ...KAFKA, partitions: 2, flags: ["--stop-delay", "3s"] });
  store.servers.push(await store.server());
  await store.start();
  const balancer = balance(store.servers.map(({ url }) => url));
  onTestFinished(() => balancer.stop());
  const fleet = fleetOn(balancer.next);
  for (const server of store.servers) {
    await fleet.progress();
    expect(await server.stop("SIGTERM")).toBe(0);
    await server.start();
    await balancer.allReady();
  }
  await fleet.stop();
  expect([fleet.halts, fleet.retries()]).toEqual([[], []]);
});

test("it recovers unaided from a Redis that is full, has evicted an index, or is replaced by a stale replica", async () => {
  const store = await deploy(KAFKA);
  const { http, redis } = store;
  await http.put("a/b/1", 1);
  await http.stateOf("a/b/1");
  await redis.call("config", "set", "maxmemory", 1);
  await http.put("a/b/1", 2);
  const held = http.stateOf("a/b/1");
  await store.servers[0].process.says(/waiting to project envelopes-0.*OOM/);
  await redis.call("config", "set", "maxmemory", 0);
  expect(await held).toBe("a/b/1@2");

  await redis.call("del", `${store.namespace}:{envelopes-0}:v2:index`);
  expect(await http.ok("state.list", { prefix: "" })).toEqual({ keys: [{ key: "a/b/1", seq: 2 }] });

  await redis.call("config", "set", "repl-diskless-sync-delay", 0);
  const replica = await startRedis([
    "--replicaof",
    "127.0.0.1",
    String(redis.port),
    "--repl-diskless-sync-delay",
    "0",
  ]);
  onTestFinished(() => replica.stop());
  await replica.process.says(/sync: Finished with success/);
  await replica.call("replicaof", "no", "one");
  await http.put("a/b/1", 3);
  await http.put("a/b/2", 1);
  // A list waits for the view, so the replica is now stale.
  expect((await http.ok("state.list", { prefix: "" })).keys).toHaveLength(2);
  await redis.call("replicaof", "127.0.0.1", replica.port);
  await redis.process.says(/sync: Finished with success/);
  await redis.call("replicaof", "no", "one");
  expect((await http.put("a/b/1", 3, "rival")).body).toMatchObject({ code: "conflict", latest: 3 });
  expect(await http.stateOf("a/b/2")).toBe("a/b/2@1");
});

test("check finds each kind of damage to the views, and rebuild mends it under load", async () => {
  const store = await deploy(KAFKA);
  const { http, redis } = store;
  await inParallel(range(700), (n) => http.ok("tasks.put", { task: { task_id: `t${n}`, state: "working" } }));
  const fleet = fleetOn(() => http.url);
  await fleet.progress();
  expect(await tool(store, "check")).toMatchObject({
    code: 0,
    output: expect.stringMatching(/tasks-0: 70\d rows/),
  });

  const [rows, index] = ["rows", "index"].map((part) => `${store.namespace}:{tasks-0}:v2:${part}`);
  const [lost, changed] = (await redis.call("hkeys", rows)).filter((key) => key.startsWith("t"));
  await redis.call("hdel", rows, lost);
  await redis.call("hset", rows, changed, "junk", "tStray\x1b", "junk");
  await redis.call("zremrangebyrank", index, 10, 1209);
  await redis.call("zadd", index, 0, "zStray");
  const { code, output } = await tool(store, "check");
  expect(code).toBe(1);
  for (const line of [
    `missing row ${lost}`,
    `different row ${changed}`,
    "extra row tStray\\u{1b}",
    "missing index entry T**",
    "1,204 differences",
  ]) {
    expect(output).toContain(line);
  }

  await redis.call("config", "set", "save", "3600 1");
  await redis.call("bgsave");
  expect(await tool(store, "rebuild")).toMatchObject({
    code: 0,
    output: expect.stringContaining("Rebuilt 3 views"),
  });
  expect((await tool(store, "check")).code).toBe(0);
  expect((await http.ok("tasks.list", {})).tasks).toHaveLength(700);
  await fleet.stop();
  expect([fleet.halts, fleet.retries()]).toEqual([[], []]);
  expect([await redis.call("keys", "*spare*"), await redis.call("pttl", rows)]).toEqual([[], -1]);
});

test("status shows each partition's owners, end, lag and bytes", async () => {
  const store = await deploy({ ...SPLIT, partitions: 1 });
  const [, writer, projector] = store.servers;
  await store.http.put("k", 1, "x".repeat(10_000));
  await store.http.stateOf("k");
  await projector.stop("SIGTERM");
  await store.http.put("k", 2);
  const [first] = (await statusOf(store)).partitions;
  expect(first).toMatchObject({ partition: "envelopes-0", writer: writer.url, projector: null });
  expect([first.lag >= 1 && first.lag < first.end, first.log_bytes > 10_000, first.view_bytes > 10_000]).toEqual([
    true,
    true,
    true,
  ]);
  expect((await tool(store, "status")).output).toMatch(/envelopes-0 +http:\S+ +none +\d+ +[1-9] +1\d\.\d KiB/);
  const stray = await tool({ flags: overriding(store.flags, ["--namespace", "mistyped"]) }, "status");
  expect(stray).toMatchObject({ code: 2, output: expect.stringContaining("has no topic mistyped.envelopes") });
});

test("the commands work on an embedded store once it is stopped", async () => {
  const store = await deploy(EMBEDDED);
  await store.http.put("k", 1);
  expect(await tool(store, "check")).toMatchObject({ code: 2, output: expect.stringContaining("is in use") });
  await store.kill();
  for (const name of ["rebuild", "check", "status"]) expect((await tool(store, name)).code).toBe(0);
  expect((await tool({ flags: ["--data", scratch("empty")] }, "status")).output).toContain("holds no store");
  await store.start();
  expect(await store.http.stateOf("k")).toBe("k@1");
});
