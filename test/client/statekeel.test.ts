import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { InMemoryTransport, McpServer } from "@modelcontextprotocol/server";
import { RawJson, recordToolCalls, Statekeel } from "@statekeel/client";
import { expect, test } from "vitest";
import { Process } from "../servers/process.ts";
import { BACKENDS, deploy, EMBEDDED, KAFKA } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { startRelay } from "../support/relay.ts";
import { deployGuarded } from "../support/tokens.ts";

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

test.each(BACKENDS)("answers, conflicts, pages and exact values: $name", async (shape) => {
  const keel = new Statekeel({ url: (await deploy(shape)).http.url });
  const text = '{ "state":[9007199254740993,1.0,"\\ud83d"], "__proto__":1}';
  const seq = 2n ** 63n - 1n;
  const put = await keel.state.put({ key: "k", seq, state: new RawJson(text) });
  expect(put).toEqual({ ok: true, seq, revision: expect.any(String) });
  expect(await keel.state.put({ key: "k", seq: 1, state: { state: 1 } })).toMatchObject({
    ok: false,
    code: "conflict",
    latest: seq,
  });
  expect((await keel.state.get({ key: "k" })).state.state).toEqual([9007199254740993n, 1, "\ud83d"]);
  expect(await keel.state.get({ key: "none" })).toEqual({ state: null, revision: "" });
  await keel.tasks.put({ task: { task_id: "t", document: new RawJson(text) } });

  const raw = { raw: true };
  const [got, { keys }, { results }, { task }] = await Promise.all([
    keel.state.get({ key: "k" }, raw),
    keel.state.list({ envelopes: true }, raw),
    keel.state.batch({ ops: [{ op: "get", key: "k" }] }, raw),
    keel.tasks.get({ task_id: "t" }, raw),
  ]);
  expect([got.state, keys[0].state, results[0].state, task.document].map((json) => json.text)).toEqual(
    Array(4).fill(text),
  );
  expect([got.revision, keys[0].revision]).toEqual([put.revision, put.revision]);

  const large = "x".repeat(100_000);
  await Promise.all(
    range(25, 10).map((n) => keel.state.put({ key: `p/${n}`, seq: 1, state: { state: large + n } })),
  );
  const listed = await collect(keel.state.list.all({ prefix: "p/", limit: 10, envelopes: true }));
  expect(listed.map(({ state }) => state.state.slice(large.length))).toEqual(range(25, 10).map(String));
  expect(await collect(keel.state.list.pages({ prefix: "p/", limit: 10 }))).toHaveLength(3);
  await keel.close();
});

test("calls of any kind travel together, and each has its own outcome", async () => {
  const relay = await startRelay((await deploy(EMBEDDED)).http.url);
  const keel = new Statekeel({ url: relay.url });
  const outcomes = await Promise.allSettled([
    keel.state.put({ key: "é\n", seq: 1, state: { state: 1 } }),
    keel.state.put({ key: "", seq: 1, state: { state: 1 } }),
    keel.tasks.get({ task_id: "t" }),
    keel.calls.record({ call: { principal: "p" } }),
    keel.events.append({ event: { task_id: "t", seq: 1 } }),
  ]);
  expect(outcomes.map(({ value, reason }) => value ?? reason)).toMatchObject([
    { ok: true },
    { name: "StatekeelError", code: "bad_request", status: 400 },
    { task: null },
    { seq: 1, request_id: expect.stringMatching(/./) },
    { ok: true },
  ]);
  await keel.state.get({ key: "k" });
  expect(relay.paths).toEqual(["/v1/multiplex?calls=5", "/v1/state.get"]);
});

test("a token is checked for each call in a request, and a malformed request does nothing", async () => {
  const { store, tokens, root } = await deployGuarded(EMBEDDED);
  const putBoth = async (token?) => {
    const keel = new Statekeel({ url: store.http.url, token });
    return Promise.all(
      ["p/a", "p/b"].map((key) =>
        keel.state.put({ key, seq: 1, state: { state: 1 } }).then(
          ({ ok }) => ok,
          ({ code }) => code,
        ),
      ),
    );
  };
  expect(await putBoth()).toEqual(["unauthorized", "unauthorized"]);
  expect(await putBoth(await tokens.create("a", "write", "--prefix", "p/a"))).toEqual([true, "forbidden"]);

  const frame = 'state.delete 13\n{"key":"p/a"}';
  for (const [calls, body] of [
    [2, frame],
    [1, frame + frame],
    [2, `${frame}state.get 99\n{}`],
    [2, `${frame}toString 0\n`],
    [1001, frame],
  ]) {
    expect((await root.send("POST", `/v1/multiplex?calls=${calls}`, body)).status).toBe(400);
  }
  expect(await root.stateOf("p/a")).toBe(1);
});

test("every write is sent again and takes effect once, and a purge is not", async () => {
  const relay = await startRelay((await deploy(EMBEDDED)).http.url);
  const keel = new Statekeel({ url: relay.url });
  const afterLoss = (call) => {
    relay.lose = 1;
    return call.then(
      () => "retried",
      ({ code }) => code,
    );
  };
  const put = (key, seq) => ({ op: "put", key, seq, state: { state: seq } });
  expect([
    await afterLoss(keel.state.put({ key: "k", seq: 1, state: { state: 1 } })),
    await afterLoss(keel.calls.record({ call: { principal: "p" } })),
    await afterLoss(keel.tasks.put({ task: { task_id: "t" }, if_revision: "" })),
    await afterLoss(keel.state.commit({ ops: [put("a/b/1", 1), put("a/b/2", 1)] })),
    await afterLoss(keel.tasks.put({ task: { task_id: "t" } })),
    await afterLoss(keel.events.append({ event: { task_id: "t", seq: 1 } })),
    await afterLoss(keel.state.delete({ key: "k" })),
    await afterLoss(keel.state.batch({ ops: [put("b", 1), put("b", 2)] })),
    await afterLoss(keel.state.purge({ prefix: "k" })),
  ]).toEqual([...Array(8).fill("retried"), "unavailable"]);
  expect((await keel.calls.list({ principal: "p" })).calls).toHaveLength(1);
  expect((await keel.state.history({ key: "b" })).versions).toHaveLength(2);
});

test("update loses no change and repeats none", async () => {
  const { http } = await deploy(EMBEDDED);
  const relay = await startRelay(http.url);
  const [keel, relayed] = [http.url, relay.url].map((url) => new Statekeel({ url }));
  const add = (client) => client.update("n", (envelope) => ({ ...envelope, state: (envelope?.state ?? 0) + 1 }));
  await http.put("n", 7, null);
  await Promise.all(range(30).map(() => add(keel)));
  Object.assign(relay, { lose: 1, meanwhile: () => Promise.all(range(20).map(() => add(keel))) });
  expect((await add(relayed)).state.state).toBe(31);
  expect((await keel.update("n", () => undefined)).state).toMatchObject({ state: 51, seq: 58 });

  const sameSeqAgain = () => http.ok("state.delete", { key: "n" }).then(() => http.put("n", 59, 0));
  Object.assign(relay, { lose: 1, meanwhile: sameSeqAgain });
  await add(relayed);
  const slow = keel.update("n", () => sleep(200, { state: 9 }), { timeoutMs: 150 });
  await expect(slow).rejects.toMatchObject({ code: "timeout" });
  expect(await http.stateOf("n")).toBe(0);

  Object.assign(relay, { lose: 1, meanwhile: async () => {} });
  const last = relayed.state.put({ key: "last", seq: 1, state: { state: 1 } });
  await relayed.close();
  expect((await last).ok).toBe(true);
});

test("a held call times out or is aborted, without holding up the others in its request", async () => {
  const store = await deploy(KAFKA);
  const keel = new Statekeel({ url: store.http.url });
  await store.redis.kill();
  const stopping = new AbortController();
  const held = [{ timeoutMs: 300 }, { signal: stopping.signal }].map((options) =>
    keel.state.get({ key: "k" }, options).catch((error) => error),
  );
  await expect(keel.state.get({ key: "" })).rejects.toMatchObject({ code: "bad_request" });
  stopping.abort("enough");
  expect(await Promise.all(held)).toMatchObject([{ code: "timeout" }, "enough"]);
  await expect(keel.state.get({ key: "k" }, { signal: stopping.signal })).rejects.toBe("enough");
  await store.kill();
  await expect(keel.state.get({ key: "k" }, { attempts: 2 })).rejects.toMatchObject({ code: "network" });
});

test("recordToolCalls chains each call, keeps no argument, and makes no call that it cannot record", async () => {
  const store = await deploy(EMBEDDED);
  const keel = new Statekeel({ url: store.http.url, attempts: 1 });
  const server = new McpServer({ name: "notes", version: "1" });
  let runs = 0;
  server.registerTool("count", {}, async () => ({ content: [{ type: "text", text: String(++runs) }] }));
  server.registerTool("fail", {}, async () => ({ isError: true, content: [{ type: "text", text: "PRIVATE" }] }));
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await server.connect(theirs);
  const mcp = recordToolCalls(new Client({ name: "agent", version: "1" }), { client: keel, principal: "p" });
  await mcp.connect(ours);
  await mcp.listTools();
  expect((await mcp.callTool({ name: "count", arguments: { text: "PRIVATE" } })).content[0].text).toBe("1");
  await mcp.callTool({ name: "fail" });

  const { calls } = await keel.calls.list({ principal: "p" });
  expect(
    calls.map(({ server, tool, outcome, tool_digest }) => [server, tool, outcome, tool_digest.length]),
  ).toEqual([
    ["notes", "count", "dispatched", 64],
    ["notes", "fail", "dispatched", 64],
    ["notes", "fail", "failed", 64],
  ]);
  expect(JSON.stringify(calls)).not.toContain("PRIVATE");
  expect(await keel.calls.verify({ principal: "p" })).toEqual({ ok: true, count: 3 });
  await store.kill();
  await expect(mcp.callTool({ name: "count" })).rejects.toMatchObject({ code: "network" });
  expect(runs).toBe(1);
});

test("the example runs, and supplies the manual's snippets", async () => {
  const { http } = await deploy(EMBEDDED);
  const example = new Process(process.execPath, ["examples/client.js"], {
    env: { ...process.env, STATEKEEL_URL: http.url },
  });
  expect([await example.exited, example.output]).toEqual([0, expect.stringContaining("demo/a1/run/1")]);
  const source = readFileSync("examples/client.js", "utf8");
  for (const [, snippet] of readFileSync("docs/client.md", "utf8").matchAll(/```js\n(.*?)```/gs))
    expect(source).toContain(snippet);
});
