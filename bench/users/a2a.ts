import { deepStrictEqual } from "node:assert";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { AgentCard, SendMessageRequest, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import {
  AgentEvent,
  DefaultRequestHandler,
  ResultManager,
  ServerCallContext,
  type TaskStore,
} from "@a2a-js/sdk/server";
import { DatabaseTaskStore } from "@a2a-js/sdk/server/database";
import { Statekeel } from "@statekeel/client";
import { StatekeelTaskStore } from "@statekeel/client/a2a";
import { Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { passage } from "../manual.ts";
import type { User } from "../measure.ts";

export async function statekeelTasks(url: string): Promise<TaskStore> {
  return new StatekeelTaskStore({ client: new Statekeel({ url }) });
}

export async function postgresTasks(server: string): Promise<TaskStore> {
  // A database of its own, because busbar's tables also have one named tasks.
  const name = `a2a_${randomUUID().slice(0, 8)}`;
  const admin = new pg.Pool({ connectionString: server });
  await admin.query(`create database ${name}`).finally(() => admin.end());
  const url = new URL(name, server).href;
  const migrate = fileURLToPath(new URL("../../node_modules/.bin/a2a-db", import.meta.url));
  await promisify(execFile)(process.execPath, [migrate, "upgrade", "--url", url]);
  const pool = new pg.Pool({ connectionString: url, max: 16 });
  // Idle connections fail when the server stops. A query's own failure still reaches its caller.
  pool.on("error", () => {});
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  return new DatabaseTaskStore(db);
}

const text = (length: number) => [
  {
    text: randomUUID()
      .repeat(Math.ceil(length / 36))
      .slice(0, length),
  },
];
const status = (state: string) => ({ state: `TASK_STATE_${state}`, timestamp: new Date().toISOString() });

/** A task's seven events. Three change its state, and it grows from about 0.7 to 1.2 KiB. */
function* life(taskId: string) {
  const contextId = randomUUID();
  const update = (state: string) =>
    AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: status(state) }));
  const chunk = (append: boolean) => {
    const artifact = { artifactId: "answer", parts: text(140) };
    return AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append }));
  };
  const history = [{ messageId: randomUUID(), role: "ROLE_USER", parts: text(450) }];
  yield AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: status("SUBMITTED"), history }));
  yield update("WORKING");
  yield chunk(false);
  yield chunk(true);
  yield update("WORKING");
  yield chunk(true);
  yield update("COMPLETED");
}

/** Each step is one streamed event, which the SDK's own ResultManager loads, merges and saves. */
export function taskUser(store: TaskStore): User {
  const user = { isAuthenticated: true, userName: randomUUID().slice(0, 8) };
  const saved: Task[] = [];
  let manager: ResultManager;
  let events: ReturnType<typeof life> | undefined;
  return {
    async step() {
      let event = events?.next().value;
      if (event) saved.pop();
      else {
        manager = new ResultManager(store, new ServerCallContext({ user }));
        events = life(randomUUID());
        event = events.next().value as ReturnType<typeof AgentEvent.task>;
      }
      await manager.processEvent(event);
      saved.push(manager.getCurrentTask() as Task);
    },
    async verify() {
      const context = new ServerCallContext({ user });
      await Promise.all(saved.map(async (task) => deepStrictEqual(await store.load(task.id, context), task)));
    },
  };
}

/** One answer in chunks of 20 bytes, through the SDK's own handler. It returns the check that the task reads back. */
export async function streamAnswer(store: TaskStore, chunks: number) {
  const parts = Array.from({ length: chunks }, () => ({ text: passage(20) }));
  let id = "";
  const handler = new DefaultRequestHandler(AgentCard.fromJSON({ capabilities: { streaming: true } }), store, {
    async execute({ taskId, contextId }, bus) {
      id = taskId;
      bus.publish(AgentEvent.task(Task.fromJSON({ id, contextId, status: status("WORKING") })));
      for (const part of parts) {
        const artifact = { artifactId: "answer", parts: [part] };
        bus.publish(
          AgentEvent.artifactUpdate(
            TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append: true }),
          ),
        );
      }
      bus.publish(
        AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: status("COMPLETED") })),
      );
    },
    async cancelTask() {},
  });
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "Go on." }] };
  for await (const _ of handler.sendMessageStream(
    SendMessageRequest.fromJSON({ message }),
    new ServerCallContext(),
  ));
  return async (reader: TaskStore): Promise<void> => {
    const task = Task.toJSON((await reader.load(id, new ServerCallContext())) as Task) as {
      artifacts: { parts: unknown }[];
    };
    deepStrictEqual(task.artifacts[0].parts, parts);
  };
}
