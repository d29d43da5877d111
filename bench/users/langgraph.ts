import { deepStrictEqual } from "node:assert";
import { randomUUID } from "node:crypto";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type BaseCheckpointSaver, emptyCheckpoint, uuid6 } from "@langchain/langgraph-checkpoint";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { Statekeel } from "@statekeel/client";
import { StatekeelSaver } from "@statekeel/client/langgraph";
import pg from "pg";
import type { User } from "../measure.ts";
import { prose } from "../prose.ts";

const STEPS_PER_RUN = 10;

export async function statekeelSaver(url: string): Promise<StatekeelSaver> {
  return new StatekeelSaver({ client: new Statekeel({ url }) });
}

export async function postgresSaver(url: string): Promise<PostgresSaver> {
  const saver = new PostgresSaver(new pg.Pool({ connectionString: url, max: 16 }).on("error", () => {}));
  await saver.setup();
  return saver;
}

/** One thread of a graph. Each step saves a task's write and then a checkpoint, and each run starts with a load. */
export function saverUser(saver: BaseCheckpointSaver): User {
  const thread = { configurable: { thread_id: randomUUID(), checkpoint_ns: "" } };
  const saved: { config: RunnableConfig; notes: string }[] = [];
  const unchanged = { goal: prose(256), profile: prose(512), plan: prose(1024) };
  let version = saver.getNextVersion(undefined);
  const first = { goal: version, profile: version, plan: version };

  async function save(notes: string): Promise<void> {
    const parent = saved.at(-1)?.config;
    const seen = version;
    version = saver.getNextVersion(version);
    const checkpoint = {
      ...emptyCheckpoint(),
      id: uuid6(saved.length),
      channel_values: { ...unchanged, notes },
      channel_versions: { ...first, notes: version },
      versions_seen: { agent: { notes: seen } },
    };
    const metadata = { source: "loop" as const, step: saved.length, parents: {} };
    const changed = parent ? { notes: version } : checkpoint.channel_versions;
    saved.push({ config: await saver.put(parent ?? thread, checkpoint, metadata, changed), notes });
  }

  return {
    async step() {
      if (saved.length % STEPS_PER_RUN === 0) await saver.getTuple(thread);
      if (saved.length === 0) await save("");
      const notes = prose(1024);
      await saver.putWrites(
        saved[saved.length - 1].config,
        [["notes", notes]],
        randomUUID(),
        "~__pregel_pull, agent",
      );
      await save(notes);
    },
    async verify() {
      let at = saved.length;
      for await (const { config, checkpoint, pendingWrites = [] } of saver.list(thread)) {
        const next = saved[at--];
        deepStrictEqual(config, saved[at].config);
        deepStrictEqual(checkpoint.channel_values, { ...unchanged, notes: saved[at].notes });
        deepStrictEqual(
          pendingWrites.map(([, , value]) => value),
          next ? [next.notes] : [],
        );
      }
      deepStrictEqual(at, 0, "checkpoints are missing");
    },
  };
}
