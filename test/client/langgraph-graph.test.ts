import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Annotation, Command, interrupt, Send, START, StateGraph } from "@langchain/langgraph";
import { expect, onTestFinished, test } from "vitest";
import { Process } from "../servers/process.ts";
import { KAFKA } from "../support/deployment.ts";
import { deployGuarded } from "../support/tokens.ts";
import { at, collect, openSaver } from "./langgraph-support.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/langgraph.js", import.meta.url));
const State = Annotation.Root({ log: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) });

/** Stops the example where it prints its question, before it can close anything. */
const FREEZE = `data:text/javascript,const { log } = console; console.log = (text) => {
  log(text);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}`;

test("the example is killed at its interrupt, the store crashes, and a new process resumes it", async () => {
  const { store, secret } = await deployGuarded(KAFKA);
  const run = (...args) => {
    const env = { STATEKEEL_URL: store.http.url, STATEKEEL_TOKEN: secret };
    const child = new Process(process.execPath, args, { env });
    onTestFinished(async () => void (await child.stop()));
    return child;
  };
  const first = run("--import", FREEZE, EXAMPLE);
  await first.says(/Refund order 1042\?/);
  expect(await first.stop()).toBeNull();
  await store.crash();
  const second = run(EXAMPLE, "yes");
  expect([await second.exited, second.output]).toEqual([0, "Refund order 1042: approved\n"]);
});

test("the manual's snippets are lines of the example", () => {
  const manual = readFileSync(new URL("../../docs/langgraph.md", import.meta.url), "utf8");
  const snippets = [...manual.matchAll(/```js(\n.*?\n)```/gs)];
  expect(snippets).not.toEqual([]);
  for (const [, snippet] of snippets) expect(readFileSync(EXAMPLE, "utf8")).toContain(snippet);
});

test("two forks of one checkpoint keep their own values", async () => {
  const { saver } = await openSaver();
  let runs = 0;
  const graph = new StateGraph(State)
    .addNode("roll", () => ({ log: [++runs] }))
    .addEdge(START, "roll")
    .compile({ checkpointer: saver });
  await graph.invoke({ log: [0] }, at("t"));
  const [end, before] = await collect(graph.getStateHistory(at("t")));
  await graph.invoke(null, before.config);
  expect((await graph.getState(at("t"))).values).toEqual({ log: [0, 2] });
  expect((await graph.getState(end.config)).values).toEqual({ log: [0, 1] });
});

test("a subgraph is interrupted twice, and the tasks beside it run once", async () => {
  const { saver } = await openSaver();
  const ran = [];
  const ask = new StateGraph(State)
    .addNode("twice", () => ({ log: [interrupt("first?"), interrupt("second?")] }))
    .addEdge(START, "twice")
    .compile();
  const graph = new StateGraph(State)
    .addNode("ask", ask)
    .addNode("work", ({ job }) => ({ log: [`job ${ran.push(job)}`] }))
    .addConditionalEdges(START, () => ["ask", new Send("work", { job: 1 }), new Send("work", { job: 2 })])
    .compile({ checkpointer: saver });
  const thread = { configurable: { thread_id: "t" } };
  await graph.invoke({ log: [] }, thread);
  await graph.invoke(new Command({ resume: "a" }), thread);
  const { tasks } = await graph.getState(thread);
  expect(tasks.flatMap((task) => task.interrupts)).toMatchObject([{ value: "second?" }]);
  expect(await graph.invoke(new Command({ resume: "b" }), thread)).toEqual({ log: ["a", "b", "job 1", "job 2"] });
  expect(ran).toEqual([1, 2]);
});
