import { emptyCheckpoint, uuid6 } from "@langchain/langgraph-checkpoint";
import { onTestFinished } from "vitest";
import { Statekeel } from "../../clients/typescript/src/index.ts";
import { StatekeelSaver } from "../../clients/typescript/src/langgraph/index.ts";
import { deploy, EMBEDDED } from "../support/deployment.ts";

export const METADATA = { source: "loop", step: 0, parents: {} };

export const at = (thread_id, checkpoint_ns = "") => ({ configurable: { thread_id, checkpoint_ns } });

export function connect(url: string, token?: string): Statekeel {
  const client = new Statekeel({ url, token });
  onTestFinished(() => client.close());
  return client;
}

export async function openSaver(shape = EMBEDDED) {
  const store = await deploy(shape);
  const client = connect(store.http.url);
  const keys = async () => (await client.state.list({ prefix: "" })).keys.map(({ key }) => key);
  return { store, client, keys, saver: new StatekeelSaver({ client }) };
}

/** Saves a checkpoint in which every channel is new. */
export function save(saver, config, channel_values, { id = uuid6(0), metadata = METADATA, version = 0 } = {}) {
  const channel_versions = Object.fromEntries(
    Object.keys(channel_values).map((name) => [name, version || saver.getNextVersion(undefined)]),
  );
  return saver.put(
    config,
    { ...emptyCheckpoint(), id, channel_values, channel_versions },
    metadata,
    channel_versions,
  );
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
