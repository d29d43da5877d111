import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import {
  Annotation,
  Command,
  DeltaChannel,
  interrupt,
  MemorySaver,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RawJson } from "../../clients/typescript/src/index.ts";
import { StatekeelSaver } from "../../clients/typescript/src/langgraph/index.ts";
import { EMBEDDED } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { startRelay } from "../support/relay.ts";
import { chatGraph, comparable, STORED_ORDERS, turn } from "./langgraph-graphs.ts";
import { collect, connect, openSaver } from "./langgraph-support.ts";

const threadOf = (thread_id) => ({ configurable: { thread_id, checkpoint_ns: "" } });
const stateOf = async (graph, config) => comparable(await graph.getState(config));
const historyOf = async (graph, config, options?) =>
  (await collect(graph.getStateHistory(config, options))).map(comparable);

test.each([
  ["the usual limit", []],
  ["a limit that has threads cut into pieces", ["--max-envelope-bytes", "10000"]],
])("under %s, turns, forks and edits on three workers leave what MemorySaver has", async (_name, flags) => {
  const { client, keys } = await openSaver({ ...EMBEDDED, flags });
  const workers = range(3).map(() => chatGraph(new StatekeelSaver({ client })));
  const step = fc.record({
    order: fc.constantFrom("hello", "hello", "edit", "trim", "note", "delegate", "long".repeat(30)),
    action: fc.constantFrom("turn", "turn", "turn", "turn", "fork", "update"),
    durability: fc.constantFrom("sync", "exit"),
    pick: fc.nat(),
  });
  const runs = fc.sample(fc.array(step, { minLength: 22, maxLength: 22 }), { seed: 3, numRuns: 2 });
  for (const [run, steps] of runs.entries()) {
    const [oracle, thread] = [chatGraph(new MemorySaver()), threadOf(`t${run}`)];
    for (const [at, { order, action, durability, pick }] of steps.entries()) {
      for (const graph of [oracle, workers[pick % 3]]) {
        const past = action === "fork" ? await collect(graph.getStateHistory(thread)) : [];
        const ends = past.filter(({ next }) => next.length === 0);
        if (action === "update" && at > 0) await graph.updateState(thread, { log: [`by hand ${at}`] }, "tally");
        else await turn(graph, ends[pick % ends.length]?.config ?? thread, order, `m${at}`, durability);
      }
      expect(await stateOf(workers[at % 3], thread)).toEqual(await stateOf(oracle, thread));
    }
    const history = await historyOf(oracle, thread);
    const cold = chatGraph(new StatekeelSaver({ client }));
    expect(await historyOf(cold, thread)).toEqual(history);
    const before = (await collect(cold.getStateHistory(thread, { limit: 20 }))).at(-1).config;
    expect(await historyOf(cold, thread, { before })).toEqual(history.slice(20));
  }
  expect((await keys()).some((key) => /\/[\da-f]{64}$/.test(key))).toBe(flags.length > 0);
});

test("a warm turn takes a few small requests, however long its thread and its DeltaChannel", async () => {
  const { store } = await openSaver();
  const relay = await startRelay(store.http.url);
  const graph = chatGraph(new StatekeelSaver({ client: connect(relay.url) }));
  const say = (n) => graph.invoke({ messages: [["user", "hello"]], log: [n] }, threadOf("t"));
  for (const n of range(45)) await say(n);
  Object.assign(relay, { paths: [], bytes: 0 });
  const { messages, log } = await say(45);
  expect([messages.length, log.length]).toEqual([92, 138]);
  expect(relay.paths).toEqual(["/v1/state.get", ...range(4).map(() => "/v1/state.patch")]);
  expect(relay.bytes).toBeLessThan(JSON.stringify(messages).length / 2);
});

test("neither retention nor a prune takes what the latest checkpoint needs", async () => {
  const { client, saver, keys } = await openSaver();
  const [ours, oracle, thread] = [chatGraph(saver), chatGraph(new MemorySaver()), threadOf("t")];
  const cold = () => chatGraph(new StatekeelSaver({ client }));
  const expectLatest = async (hasParent) =>
    expect(await stateOf(cold(), thread)).toEqual({ ...(await stateOf(oracle, thread)), hasParent });
  for (const [at, order] of [...STORED_ORDERS, "yes", "hello", "note"].entries()) {
    for (const graph of [ours, oracle]) await turn(graph, thread, order, `m${at}`);
    await (at % 2 ? saver.prune(["t", "unknown"]) : client.state.purge({ prefix: "langgraph", keep_latest: true }));
    await expectLatest(at % 2 === 0);
    expect(await historyOf(cold(), thread)).toHaveLength(1);
  }
  await saver.prune(["t"]);
  expect(await keys()).toEqual(["langgraph/@t/head/%"]);
  expect((await client.state.history({ key: "langgraph/@t/head/%" })).versions).toHaveLength(1);
  await saver.prune(["t"], { strategy: "delete" });
  expect(await keys()).toEqual([]);
  await expect(saver.prune("t")).rejects.toThrow("array");
  await expect(saver.prune(["t"], { strategy: "all" })).rejects.toThrow("keep_latest");
});

test.each(["carries on", "is pruned first"])("a thread that 0.2.0 stored opens whole, and %s", async (then) => {
  const { client, saver, keys } = await openSaver();
  const stored = JSON.parse(
    String(gunzipSync(readFileSync(new URL("../stored/0.2.0/langgraph.json.gz", import.meta.url)))),
  );
  await Promise.all(stored.map(({ key, seq, text }) => client.state.put({ key, seq, state: new RawJson(text) })));
  const [ours, oracle, thread] = [chatGraph(saver), chatGraph(new MemorySaver()), threadOf("chat")];
  for (const [at, order] of STORED_ORDERS.entries()) await turn(oracle, thread, order, `m${at}`, "sync");
  expect(await historyOf(ours, thread)).toEqual(await historyOf(oracle, thread));
  expect((await saver.get(threadOf("function"))).channel_values).toEqual({ turn: 1 });
  expect((await saver.get(threadOf("large"))).channel_values.text === "é".repeat(4e6)).toBe(true);

  if (then === "is pruned first") await saver.prune(["chat"]);
  for (const [at, order] of ["yes", "edit", "hello"].entries())
    for (const graph of [ours, oracle]) await turn(graph, thread, order, `n${at}`, "sync");
  const cold = chatGraph(new StatekeelSaver({ client }));
  expect(await stateOf(cold, thread)).toEqual(await stateOf(oracle, thread));
  if (then === "carries on") {
    expect(await historyOf(cold, thread)).toEqual(await historyOf(oracle, thread));
    const everywhere = { configurable: { thread_id: "chat" } };
    expect(await collect(saver.list(everywhere))).toHaveLength(
      (await collect(oracle.checkpointer.list(everywhere))).length,
    );
  } else {
    expect((await keys()).filter((key) => /^langgraph\/@chat\/(?!head)/.test(key))).toEqual([]);
  }
});

test("a fork whose parent is pruned while it runs is refused, and empties no DeltaChannel", async () => {
  const { saver } = await openSaver();
  let meanwhile = async () => {};
  const graph = new StateGraph(
    Annotation.Root({ notes: new DeltaChannel((notes, writes) => notes.concat(...writes)), n: Annotation }),
  )
    .addNode("work", () => meanwhile().then(() => ({ n: 1 })))
    .addEdge(START, "work")
    .compile({ checkpointer: saver });
  await graph.invoke({ notes: ["a"] }, threadOf("t"));
  const { config } = await graph.getState(threadOf("t"));
  await graph.invoke({ notes: ["b"] }, threadOf("t"));
  meanwhile = () => saver.prune(["t"]);
  await expect(graph.invoke({ n: 0 }, { ...config, durability: "exit" })).rejects.toThrow(
    '"notes" would lose its value',
  );
  expect((await graph.getState(threadOf("t"))).values.notes).toEqual(["a", "b"]);

  // A put whose answer was lost is made again, perhaps after a prune.
  const { checkpoint, metadata } = await saver.getTuple(threadOf("t"));
  await saver.put(config, checkpoint, metadata, {});
  expect((await graph.getState(threadOf("t"))).values.notes).toEqual(["a", "b"]);
});

test("a function in the state is left out, and the thread goes on", async () => {
  const { saver } = await openSaver();
  const graph = new StateGraph(Annotation.Root({ turn: Annotation, notify: Annotation }))
    .addNode("work", () => ({ notify: () => {} }))
    .addEdge(START, "work")
    .compile({ checkpointer: saver });
  await graph.invoke({ turn: 1 }, threadOf("t"));
  expect(await graph.invoke({ turn: 2 }, threadOf("t"))).toMatchObject({ turn: 2 });
  expect((await historyOf(graph, threadOf("t")))[0].values).toEqual({ turn: 2 });
});

test("a paused fan-out whose writes are more than one answer may hold is resumed", async () => {
  const { saver, client } = await openSaver();
  const State = Annotation.Root({
    bytes: Annotation({ reducer: (sum, { length }) => sum + length, default: () => 0 }),
    go: Annotation,
  });
  const graph = (checkpointer) =>
    new StateGraph(State)
      .addNode("draw", ({ n }) => ({ bytes: `${n % 4}`.repeat(4_600_000) }))
      .addNode("approve", () => ({ go: interrupt("publish?") }))
      .addConditionalEdges(START, () => ["approve", ...range(60).map((n) => new Send("draw", { n }))])
      .compile({ checkpointer });
  await graph(saver).invoke({ go: false }, threadOf("t"));
  const resumed = await graph(new StatekeelSaver({ client })).invoke(new Command({ resume: true }), threadOf("t"));
  expect(resumed).toEqual({ bytes: 60 * 4_600_000, go: true });
});
