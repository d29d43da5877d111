import { setTimeout as sleep } from "node:timers/promises";
import { Statekeel } from "@statekeel/client";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../servers/process.ts";
import { statekeel } from "../servers/statekeel.ts";
import { BACKENDS, deploy, EMBEDDED, KAFKA, SPLIT } from "../support/deployment.ts";
import { openFeed } from "../support/feed.ts";
import { range } from "../support/http.ts";
import { deployGuarded } from "../support/tokens.ts";

test.each([BACKENDS[0], { name: "a process for each role", ...SPLIT }])(
  "each change comes once, exactly, and resumes: $name",
  async (shape) => {
    const { http } = await deploy(shape);
    await http.put("p/a/run/early", 1);
    const queries = ["state&prefix=p/a", "tasks&task_id=t", "calls&principal=x"];
    const [state, tasks, calls] = await Promise.all(queries.map((query) => openFeed(http, `stream=${query}`)));
    const text = '{"state":\r\n\n[9007199254740993, 1.0,"\\ud83d \u2028"]}';
    await http.send("PUT", "/v1/kv/p/a/run/1?seq=1", text);
    await http.put("p/a/run/1", 1);
    await http.put("q/a/run/1", 1);
    await http.put("p/a/cred/1", 1, "SECRET");
    await http.ok("state.delete", { key: "p/a/run/1" });
    for (const id of ["t2", "t"]) await http.call("tasks.put", `{"task":{"task_id":"${id}","document":[1.0]}}`);
    await http.ok("events.append", { event: { task_id: "t", seq: 1 } });
    for (const principal of ["xy", "x"]) await http.ok("calls.record", { call: { principal } });

    expect(await state.has(3)).toMatchObject([
      { type: "put", key: "p/a/run/1", seq: 1, state: text },
      { type: "put", key: "p/a/cred/1" },
      { type: "delete", key: "p/a/run/1" },
    ]);
    expect(JSON.stringify(state.changes)).not.toContain("SECRET");
    expect(await tasks.has(2)).toMatchObject([
      { type: "task", task_id: "t", task: { document: "[1.0]" } },
      { type: "event", task_id: "t" },
    ]);
    expect(await calls.has(1)).toMatchObject([{ type: "call", principal: "x", call: { seq: 1 } }]);

    const resumed = await openFeed(http, "stream=state&prefix=p/a&from=start", state.changes[0].cursor);
    await http.put("p/a/run/2", 1);
    expect((await resumed.has(3)).map(({ key }) => key)).toEqual(["p/a/cred/1", "p/a/run/1", "p/a/run/2"]);

    await http.ok("state.purge", { prefix: "p/a/run" });
    const fromStart = await openFeed(http, "stream=state&prefix=p/a&from=start");
    expect(await fromStart.has(2)).toMatchObject([{ key: "p/a/cred/1" }, { type: "purge", count: 2 }]);
    expect(JSON.stringify(fromStart.changes)).not.toContain("p/a/run");
  },
);

test("bad requests and foreign cursors are refused", async () => {
  const [{ http }, other] = await Promise.all([deploy(EMBEDDED), deploy(EMBEDDED)]);
  const [own, foreign] = await Promise.all(
    [http, other.http].map(async (store) => (await openFeed(store, "stream=state")).cursor),
  );
  const cases = [
    ["stream=state", foreign],
    ["stream=state", `${own}zz`],
    ["stream=calls", own],
    ["stream=state", "x"],
    [""],
    ["stream=calls&prefix=p"],
  ];
  expect(await Promise.all(cases.map(async (args) => (await openFeed(http, ...args)).status))).toEqual([
    410, 410, 400, 400, 400, 400,
  ]);
});

test("a watch keeps to its token's scope, and ends when that is revoked", async () => {
  const { store, root, as, tokens } = await deployGuarded(EMBEDDED);
  const alice = await as("alice", "read", "--prefix", "p/a1", "--principal", "alice");
  const feeds = await Promise.all(["state", "tasks", "calls"].map((stream) => openFeed(alice, `stream=${stream}`)));
  await root.put("gone", 1);
  await root.ok("state.purge", { prefix: "gone" });
  for (const [key, principal] of [
    ["p/a10/k", "bob"],
    ["p/a1/k", "alice"],
  ]) {
    await root.put(key, 1);
    await root.ok("tasks.put", { task: { task_id: principal, principal } });
    await root.ok("calls.record", { call: { principal } });
    if (principal === "bob")
      await root.ok("events.append", { event: { task_id: "bob", principal: "alice", seq: 1 } });
  }
  expect(await Promise.all(feeds.map((feed) => feed.has(1)))).toMatchObject([
    [{ key: "p/a1/k" }],
    [{ task_id: "alice" }],
    [{ principal: "alice" }],
  ]);
  for (const query of ["state&prefix=p/a10", "tasks&task_id=bob", "calls&principal=bob"])
    expect((await openFeed(alice, `stream=${query}`)).status).toBe(403);
  expect((await openFeed(store.http, "stream=state")).status).toBe(401);
  for (const [method, path] of [
    ["GET", "export"],
    ["POST", "import/begin"],
    ["POST", "import/lines"],
    ["POST", "import/end"],
  ]) {
    const others = [
      store.http,
      await as(`w${path.length}${path.at(-1)}`, "write"),
      await as(`a${path.length}${path.at(-1)}`, "admin", "--prefix", "p"),
    ];
    expect(await Promise.all(others.map(async (http) => (await http.send(method, `/v1/${path}`)).status))).toEqual([
      401, 403, 403,
    ]);
  }
  await tokens.run("revoke", "--name", "alice");
  await Promise.all(feeds.map(({ ended }) => ended));
});

test("a slow watcher holds up no other, is cut off if it stalls, and misses nothing", async () => {
  const { http } = await deploy(EMBEDDED);
  const [quick, slow, stalled] = await Promise.all(range(3).map(() => openFeed(http, "stream=state")));
  for (const { response } of [slow, stalled]) response.pause();
  for (const seq of range(150, 1)) await http.put("k", seq, "x".repeat(200_000));
  const seqs = (changes) => changes.map(({ seq }) => seq);
  expect(seqs(await quick.has(150))).toEqual(range(150, 1));
  slow.response.resume();
  expect(seqs(await slow.has(150))).toEqual(range(150, 1));

  await until("the stalled watcher was cut off", async () =>
    (await http.send("GET", "/metrics")).text.includes("statekeel_watchers 2"),
  );
  stalled.response.resume();
  await stalled.ended;
  const rest = await openFeed(http, "stream=state", stalled.cursor);
  expect(seqs([...stalled.changes, ...(await rest.has(150 - stalled.changes.length))])).toEqual(range(150, 1));
});

test("the client and the command go on through a stop and a crash", async () => {
  const store = await deploy(KAFKA);
  const keel = new Statekeel({ url: store.http.url });
  await store.http.put("k", 1);
  const command = statekeel(["watch", "--from", "start", "--url", store.http.url]);
  onTestFinished(async () => void (await command.stop()));
  const changes = keel.watch({ stream: "state", from: "start" });
  expect((await changes.next()).value).toMatchObject({ seq: 1, state: { state: "k@1" } });
  await command.says(/k@1/);
  const second = changes.next();
  expect(await store.servers[0].stop("SIGTERM")).toBe(0);
  await store.crash();
  await store.http.put("k", 2);
  expect((await second).value.seq).toBe(2);
  await command.says(/k@2/);
  expect(command.output.match(/k@\d/g)).toEqual(["k@1", "k@2"]);
  const last = changes.next();
  await keel.close();
  expect((await last).done).toBe(true);
});

test.each(BACKENDS)("as_of gives the version that stood at a time, and nothing purged: $name", async (shape) => {
  const { http } = await deploy(shape);
  for (const seq of range(40, 1)) {
    await (seq === 20 ? http.ok("state.delete", { key: "k" }) : http.put("k", seq));
    await sleep(2);
  }
  const versions = (await http.ok("state.history", { key: "k" })).versions.toReversed();
  const at = (time, ms = 0) => http.stateOf("k", { as_of: new Date(Date.parse(time) + ms).toISOString() });
  const expected = range(40, 1).map((seq) => (seq === 20 ? undefined : `k@${seq}`));
  expect(await Promise.all(versions.map(({ time }) => at(time)))).toEqual(expected);
  expect(await Promise.all(versions.map(({ time }) => at(time, -1)))).toEqual([
    undefined,
    ...expected.slice(0, -1),
  ]);
  expect((await http.send("GET", "/v1/kv/k?as_of=2999-01-01T00:00:00%2B02:00")).body.state).toBe("k@40");
  for (const body of [{ as_of: "2027-01-02" }, { as_of: versions[0].time, seq: 1 }])
    expect((await http.call("state.get", { key: "k", ...body })).status).toBe(400);
  await http.ok("state.purge", { prefix: "k" });
  await http.put("k", 1);
  expect(await at(versions[5].time)).toBeUndefined();
});
