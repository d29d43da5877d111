import { readFileSync } from "node:fs";
import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { expect, onTestFinished, test } from "vitest";
import { freePort, Process } from "../servers/process.ts";
import { KAFKA } from "../support/deployment.ts";
import { deployGuarded } from "../support/tokens.ts";
import { chainOf, connect, texts } from "./a2a-support.ts";

const EXAMPLE = "examples/a2a-agent.js";

const say = (text, taskId?) =>
  SendMessageRequest.fromJSON({ message: { messageId: text, taskId, role: "ROLE_USER", parts: [{ text }] } });

test("a task waits for input, its agent is killed, and another finishes it", async () => {
  const { store, tokens } = await deployGuarded(KAFKA);
  const token = await tokens.create("greeter", "write", "--principal", "greeter//unknown");
  const start = async () => {
    const env = {
      ...process.env,
      STATEKEEL_URL: store.http.url,
      STATEKEEL_TOKEN: token,
      PORT: `${await freePort()}`,
    };
    const agent = new Process(process.execPath, [EXAMPLE], { env });
    onTestFinished(async () => void (await agent.stop()));
    const [, url] = await agent.says(/Listening on (\S+)\n/);
    return { agent, peer: await new ClientFactory().createFromUrl(url) };
  };

  const first = await start();
  const { id, status } = await first.peer.sendMessage(say("Hi"));
  expect(status.state).toBe(TaskState.TASK_STATE_INPUT_REQUIRED);
  await first.agent.stop("SIGKILL");

  const { peer } = await start();
  const streamed = [];
  for await (const { payload } of peer.sendMessageStream(say("world", id))) streamed.push(payload.$case);
  expect(streamed).toEqual(["task", "artifactUpdate", "statusUpdate"]);
  const done = await peer.getTask({ id });
  expect(done.history.flatMap(texts)).toEqual(["Hi", "world"]);
  expect(done.artifacts.flatMap(texts)).toEqual(["Hello, world"]);
  await expect(peer.cancelTask({ id })).rejects.toThrow(/not cancelable/);
  const chain = await chainOf(connect(store.http.url, token), `greeter//unknown/${id}`);
  expect(chain).toEqual(["submitted", "input_required", "working", "completed"]);
});

test("the manual's snippets are lines of the example", () => {
  const snippets = [...readFileSync("docs/a2a.md", "utf8").matchAll(/```js(\n.*?\n)```/gs)];
  expect(snippets.length).toBeGreaterThan(0);
  for (const [, snippet] of snippets) expect(readFileSync(EXAMPLE, "utf8")).toContain(snippet);
});
