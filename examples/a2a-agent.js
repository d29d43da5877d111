// An A2A agent that asks for a name, and then greets it. Any replica can take the answer.
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { Statekeel } from "@statekeel/client";
import { StatekeelTaskStore } from "@statekeel/client/a2a";
import express from "express";

const { STATEKEEL_URL = "http://127.0.0.1:8080", STATEKEEL_TOKEN, PORT = "4000" } = process.env;
const url = `http://127.0.0.1:${PORT}`;
const card = AgentCard.fromJSON({
  name: "Greeter",
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: { streaming: true },
});

const status = (state) => ({ state: `TASK_STATE_${state}`, timestamp: new Date().toISOString() });
const update = (ids, state) =>
  AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: status(state) }));

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const ids = { taskId, contextId };
    bus.publish(
      AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: status(task ? "WORKING" : "SUBMITTED") })),
    );
    if (!task) return bus.publish(update(ids, "INPUT_REQUIRED"));
    const artifact = {
      artifactId: "greeting",
      parts: [{ text: `Hello, ${userMessage.parts[0]?.content?.value}` }],
    };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact })));
    bus.publish(update(ids, "COMPLETED"));
  },
  cancelTask: async (taskId, bus) => bus.publish(update({ taskId }, "CANCELED")),
};

const client = new Statekeel({ url: STATEKEEL_URL, token: STATEKEEL_TOKEN });
const tasks = new StatekeelTaskStore({ client, prefix: "greeter" });
const requestHandler = new DefaultRequestHandler(card, tasks, executor);

express()
  .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
  .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .listen(PORT, "127.0.0.1", (error) => {
    if (error) throw error;
    console.log(`Listening on ${url}`);
  });
