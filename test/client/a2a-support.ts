import { Artifact, ListTasksRequest, Message, Task, TaskStatus } from "@a2a-js/sdk";
import { ServerCallContext } from "@a2a-js/sdk/server";
import { Statekeel } from "@statekeel/client";
import { StatekeelTaskStore } from "@statekeel/client/a2a";
import { onTestFinished } from "vitest";
import { deploy, EMBEDDED } from "../support/deployment.ts";

export const caller = (userName = "ann", tenant?) =>
  new ServerCallContext({ tenant, user: { isAuthenticated: true, userName } });

const statusJson = (state, timestamp = new Date().toISOString()) => ({ state: `TASK_STATE_${state}`, timestamp });
export const status = (state, timestamp?) => TaskStatus.fromJSON(statusJson(state, timestamp));
export const task = (id, state, more = {}) =>
  Task.fromJSON({ id, contextId: "c", status: statusJson(state), ...more });
export const message = (messageId) =>
  Message.fromJSON({ messageId, role: "ROLE_USER", parts: [{ text: messageId }] });
export const artifact = (artifactId, ...texts) =>
  Artifact.fromJSON({ artifactId, parts: texts.map((text) => ({ text })) });
export const texts = ({ parts }) => parts.map(({ content }) => content.value);
export const request = (params = {}) => ({ ...ListTasksRequest.fromJSON({}), ...params });

export function connect(url, token?) {
  const client = new Statekeel({ url, token });
  onTestFinished(() => client.close());
  return client;
}

/** Two replicas of one agent. */
export async function replicas() {
  const { url } = (await deploy({ ...EMBEDDED, partitions: 2 })).http;
  const client = connect(url);
  const [a, b] = [client, connect(url)].map((client) => new StatekeelTaskStore({ client }));
  return { client, a, b, url };
}

/** A client with some of its calls replaced, to stop a replica at an exact point. */
export const intercepted = (client, { tasks = {}, events = {} }) => ({
  tasks: { ...client.tasks, ...tasks },
  events: { ...client.events, ...events },
});

/** The kinds of a task's events. Throws unless their chain is sound. */
export async function chainOf(client, task_id) {
  const verdict = await client.events.verify({ task_id });
  if (!verdict.ok) throw new Error(JSON.stringify(verdict));
  return (await client.events.list({ task_id })).events.map(({ kind }) => kind.replace("task.", ""));
}
