// Runs in an install that has the oldest LangChain packages which the client accepts.
import assert from "node:assert/strict";
import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { emptyCheckpoint, JsonPlusSerializer } from "@langchain/langgraph-checkpoint";
import { Statekeel } from "@statekeel/client";
import { StatekeelSaver } from "@statekeel/client/langgraph";

const open = () => new StatekeelSaver({ client: new Statekeel({ url: process.env.STATEKEEL_URL }) });
const messages = [
  new HumanMessage("hi"),
  new AIMessage({ content: "", tool_calls: [{ id: "1", name: "look", args: { at: [1] } }] }),
  new ToolMessage({ content: "seen", tool_call_id: "1" }),
];
const channel_versions = { messages: 1 };
const thread = { configurable: { thread_id: "t" } };
const checkpoint = { ...emptyCheckpoint(), channel_values: { messages }, channel_versions };
const saver = open();
await saver.putWrites(await saver.put(thread, checkpoint, {}, channel_versions), [["messages", "more"]], "task");

const serde = new JsonPlusSerializer();
const tuple = await open().getTuple(thread);
assert.deepEqual(
  tuple.checkpoint.channel_values.messages,
  await serde.loadsTyped(...(await serde.dumpsTyped(messages))),
);
assert.deepEqual(tuple.pendingWrites, [["task", "messages", "more"]]);
