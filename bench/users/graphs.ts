import { equal } from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import {
  Annotation,
  DeltaChannel,
  MessagesAnnotation,
  messagesDeltaReducer,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import type { BaseCheckpointSaver } from "@langchain/langgraph-checkpoint";
import { passage } from "../manual.ts";

/** A kind of conversation: a real graph whose model answers at once. */
export interface Conversation {
  graph(): { compile(options: { checkpointer: BaseCheckpointSaver }) };
  ask(): HumanMessage;
  /** What one turn adds. */
  messages: number;
  bytes: number;
}

const answer = () => ({ messages: [new AIMessage(passage(1000))] });
const ask = () => new HumanMessage(passage(1000));
const answering = (state) => () => new StateGraph(state).addNode("model", answer).addEdge(START, "model");

export const CHAT: Conversation = { graph: answering(MessagesAnnotation), ask, messages: 2, bytes: 2000 };

export const DELTA_CHAT: Conversation = {
  ...CHAT,
  graph: answering(Annotation.Root({ messages: new DeltaChannel(messagesDeltaReducer) })),
};

const IMAGE_BYTES = 150_000;

export const IMAGE_CHAT: Conversation = {
  ...CHAT,
  ask() {
    const url = `data:image/png;base64,${randomBytes((IMAGE_BYTES * 3) / 4).toString("base64")}`;
    return new HumanMessage({
      content: [
        { type: "text", text: passage(1000) },
        { type: "image_url", image_url: { url } },
      ],
    });
  },
  bytes: 2000 + IMAGE_BYTES,
};

const search = tool(async () => passage(1000), { name: "search", description: "", schema: { type: "object" } });

/** The model calls a tool and answers. A subgraph then reviews that answer. */
export const TOOL_CHAT: Conversation = {
  graph() {
    const model = ({ messages }) =>
      HumanMessage.isInstance(messages.at(-1))
        ? {
            messages: [
              new AIMessage({ content: "", tool_calls: [{ id: randomUUID(), name: "search", args: {} }] }),
            ],
          }
        : answer();
    return new StateGraph(MessagesAnnotation)
      .addNode("model", model)
      .addNode("tools", new ToolNode([search]))
      .addNode("review", CHAT.graph().compile({} as never))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition, { tools: "tools", __end__: "review" })
      .addEdge("tools", "model");
  },
  ask,
  messages: 5,
  bytes: 4000,
};

/** Runs one new thread, with each turn on the next of these savers. It returns the check that the thread reads back. */
export async function converse(conversation: Conversation, savers: BaseCheckpointSaver[], turns: number) {
  const graphs = savers.map((checkpointer) => conversation.graph().compile({ checkpointer }));
  const config = { configurable: { thread_id: randomUUID() } };
  const contents = ({ messages }) => JSON.stringify(messages.map(({ content }) => content));
  let state = { messages: [] };
  for (let turn = 0; turn < turns; turn++)
    state = await graphs[turn % graphs.length].invoke({ messages: [conversation.ask()] }, config);
  return async (checkpointer: BaseCheckpointSaver): Promise<void> => {
    const { values } = await conversation.graph().compile({ checkpointer }).getState(config);
    equal(values.messages.length, turns * conversation.messages);
    equal(contents(values), contents(state));
  };
}
