import { AIMessage, HumanMessage, RemoveMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  DeltaChannel,
  interrupt,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";

/** A graph that does what its last message says, so that two savers can be taken through the same turns. */

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  log: new DeltaChannel((log, writes) => log.concat(...writes), { snapshotFrequency: 7 }),
  note: Annotation,
});

const orderIn = ({ messages }) => messages.findLast(HumanMessage.isInstance).content;
const say = ({ messages }, text) =>
  new AIMessage({ id: `${text} ${messages.at(-1).id}`, content: text.repeat(60) });

export function chatGraph(checkpointer) {
  const helper = new StateGraph(MessagesAnnotation)
    .addNode("ask", (state) => ({ messages: [say(state, `approved: ${interrupt("sure?")}`)] }))
    .addEdge(START, "ask")
    .compile();
  const reply = (state) => {
    const [order, [first]] = [orderIn(state), state.messages];
    if (order === "edit")
      first.additional_kwargs.edits = [...(first.additional_kwargs.edits ?? []), state.messages.length];
    const gone = order === "trim" && state.messages.length > 2 ? [new RemoveMessage({ id: first.id })] : [];
    return {
      messages: [...gone, say(state, order)],
      log: [order],
      ...(order === "note" && { note: new Map([[1, state.log.length]]) }),
    };
  };
  return new StateGraph(State)
    .addNode("reply", reply)
    .addNode("helper", helper)
    .addNode("tally", ({ log }) => ({ log: [log.length] }))
    .addEdge(START, "reply")
    .addConditionalEdges("reply", (state) => (orderIn(state) === "delegate" ? ["helper", "tally"] : ["tally"]))
    .compile({ checkpointer });
}

/** Resumes the thread if it waits, and otherwise gives it an order. */
export async function turn(graph, config, order: string, id: string, durability = "async") {
  const { next } = await graph.getState(config);
  const input = next.includes("helper")
    ? new Command({ resume: id })
    : { messages: [new HumanMessage({ id, content: order })], log: [id] };
  await graph.invoke(input, { ...config, durability });
}

/** A snapshot without the ids and times that differ between runs. */
export function comparable({ values, next, metadata, tasks, parentConfig }) {
  const interrupts = tasks.flatMap((task) => task.interrupts.map(({ value }) => value));
  return { values, next, interrupts, step: metadata?.step, source: metadata?.source, hasParent: !!parentConfig };
}

/** The turns of the thread in test/stored/0.2.0/langgraph.json.gz. The last one waits in the subgraph. */
export const STORED_ORDERS = ["hello", "note", "delegate", "yes", "hello", "trim", "hello", "delegate"];
