import { describe, expect, test } from "vitest";
import { until } from "../servers/process.ts";
import { Agentd, TRANSPORTS } from "../support/agentd.ts";
import { deploy, KAFKA, SHAPES, SPLIT } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { callTool, STATELESS } from "../support/mcp.ts";

/** Puts rising seqs from many clients until the store stops answering, or `stop` is called. */
function load(http, acknowledged: Map<string, number>, clients = 16) {
  let stopped = false;
  const failures = [];
  const client = async (n) => {
    const key = `p/a${n}/run/1`;
    // A put whose answer was lost may have landed, so leave a gap.
    for (let seq = (acknowledged.get(key) ?? 0) + 2; !stopped; seq++) {
      const answer = await http.put(key, seq, seq).catch((error) => ({ text: error.message }));
      if (answer.status !== 200) return failures.push(answer.text);
      acknowledged.set(key, seq);
    }
  };
  const done = Promise.all(range(clients).map(client));
  const total = () => [...acknowledged.values()].reduce((sum, seq) => sum + seq, 0);
  return {
    failures,
    async progress(puts) {
      const goal = total() + puts;
      await until("more puts were acknowledged", () => total() >= goal || failures.length > 0);
    },
    async stop() {
      stopped = true;
      await done;
    },
  };
}

test.each(SHAPES)("kill -9 under load loses no acknowledged put: $name", async (shape) => {
  const store = await deploy(shape);
  const acknowledged = new Map();
  for (const round of range(3)) {
    const running = load(store.http, acknowledged);
    await running.progress(400);
    expect(running.failures).toEqual([]);
    await store.kill();
    await running.stop();
    await (round === 1 ? store.start() : store.crash());
    for (const [key, seq] of acknowledged) {
      expect(await store.http.stateOf(key, { seq })).toBe(seq);
      expect([seq, seq + 1]).toContain(await store.http.stateOf(key));
    }
  }
  expect(acknowledged.size).toBe(16);
});

describe.each([
  { name: "one process", ...KAFKA },
  { name: "a process for each role", ...SPLIT },
])("losing Redis: $name", (shape) => {
  test("every answer is the same afterwards, and nothing reads as absent meanwhile", async () => {
    const store = await deploy(shape);
    const { http, redis } = store;
    const keys = range(300).map((n) => `q/a${n % 9}/run/${n}`);
    for (const seq of range(20, 1)) {
      await http.ok("state.batch", { ops: keys.map((key) => ({ op: "put", key, seq, state: { state: key } })) });
    }
    await http.ok("state.delete", { key: keys.pop() });
    const answers = () =>
      Promise.all([
        http.ok("state.list", { prefix: "q/" }),
        http.ok("state.history", { key: keys[0] }),
        http.ok("state.batch", { ops: keys.map((key) => ({ op: "get", key })) }),
        http.put(keys[1], 3).then(({ body }) => body),
      ]);
    const before = await answers();
    expect(before[0].keys).toHaveLength(299);

    const running = load(http, new Map(), 4);
    const losses = [
      () => redis.call("flushall"),
      () => redis.kill().then(() => redis.start()),
      () => redis.call("flushall"),
    ];
    for (const lose of losses) {
      let lost = false;
      const losing = lose().then(() => {
        lost = true;
      });
      while (!lost) expect(await http.stateOf(keys[5])).toBe(keys[5]);
      await losing;
      expect(await answers()).toEqual(before);
      await running.progress(20);
    }
    await running.stop();
    expect(running.failures).toEqual([]);
    await store.crash();
    expect(await answers()).toEqual(before);
  });
});

test("without Redis a read is a 503 or a JSON-RPC error, never absent, and the process stays live", async () => {
  const { http, redis } = await deploy(KAFKA);
  await http.put("k", 1);
  await redis.kill();
  const [plain, mcp] = await Promise.all([
    http.call("state.get", { key: "k" }),
    callTool(http, STATELESS, "state.get", { key: "k" }),
  ]);
  expect(plain.body).toMatchObject({ status: 503, code: "unavailable" });
  expect([mcp.status, mcp.body.error.code, mcp.body.result]).toEqual([503, -32603, undefined]);
  expect([(await http.send("GET", "/healthz")).status, (await http.send("GET", "/readyz")).status]).toEqual([
    200, 503,
  ]);
  await redis.start();
  expect(await http.stateOf("k")).toBe("k@1");
  expect((await http.send("GET", "/readyz")).status).toBe(200);
});

test.each(TRANSPORTS)("an agent resumes after it, the store and Redis are all killed: %s", async (transport) => {
  const store = await deploy(KAFKA);
  const id = 'demo/../1?#% "é"';
  const first = new Agentd(() => store.http.url, transport, "a1");
  expect(await first.get("manifest", "m")).toBeUndefined();
  await first.put("inbox", "i", "go");
  for (const step of range(5)) await first.put("run", id, { step });
  await first.put("manifest", "m", { runs: [id] });
  await first.put("timer", "t", 1);
  await first.delete("inbox", "i");

  await store.crash();
  const second = new Agentd(() => store.http.url, transport, "a1");
  expect(await second.get("manifest", "m")).toEqual({ runs: [id] });
  expect([await second.list("run"), await second.list("inbox")]).toEqual([[id], []]);
  expect(await second.get("run", id)).toEqual({ step: 4 });
  await second.put("run", id, { step: 5 });
  // It has not read this key, so it adopts the seq from the conflict.
  await second.put("timer", "t", 2);
  expect(await second.get("timer", "t")).toBe(2);
  await expect(first.put("run", id, { step: "zombie" })).rejects.toThrow(/conflict/);
});
