// Run it once to draft a refund, and again with "yes" or "no" to decide: node examples/langgraph.js [yes|no]
import { Annotation, Command, interrupt, START, StateGraph } from "@langchain/langgraph";
import { Statekeel } from "@statekeel/client";
import { StatekeelSaver } from "@statekeel/client/langgraph";

const url = process.env.STATEKEEL_URL ?? "http://127.0.0.1:8080";
const client = new Statekeel({ url, token: process.env.STATEKEEL_TOKEN });

const graph = new StateGraph(Annotation.Root({ order: Annotation, draft: Annotation, outcome: Annotation }))
  .addNode("write", ({ order }) => ({ draft: `Refund order ${order}` }))
  .addNode("review", ({ draft }) => ({ outcome: interrupt(`${draft}?`) === "yes" ? "approved" : "refused" }))
  .addEdge(START, "write")
  .addEdge("write", "review")
  .compile({ checkpointer: new StatekeelSaver({ client }) });

const thread = { configurable: { thread_id: "refund-1042" } };
const answer = process.argv[2];
const state = await graph.invoke(answer ? new Command({ resume: answer }) : { order: 1042 }, thread);
console.log(state.__interrupt__?.[0].value ?? `${state.draft}: ${state.outcome}`);

await client.close();
