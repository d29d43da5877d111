import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointTuple,
  getCheckpointId,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
} from "@langchain/langgraph-checkpoint";
import type { Statekeel } from "../statekeel.ts";
import { checkPrefix, Keys, threadKey } from "./keys.ts";
import { dump, load, type Payload } from "./payloads.ts";
import { Records } from "./records.ts";
import { contains, findCheckpoints } from "./search.ts";
import { dumpTask, loadTasks, mergeTask, type TaskRecord } from "./writes.ts";

export interface StatekeelSaverOptions {
  client: Statekeel;
  /** Where the threads' keys start. The default is `langgraph`. */
  prefix?: string;
  /** Replaces LangGraph's serializer for values, writes and metadata. */
  serde?: SerializerProtocol;
}

interface CheckpointRecord {
  thread: string;
  ns: string;
  parent?: string;
  checkpoint: Omit<Checkpoint, "channel_values">;
  metadata: Payload;
}

/** How many checkpoints `list` loads at once. */
const READ_AHEAD = 16;

/** An id as text, or nothing if it is left out. */
function idOf(name: string, id: unknown): string | undefined {
  if (id === undefined || id === null) return undefined;
  if (typeof id === "string" || typeof id === "number" || typeof id === "bigint") return String(id);
  throw new TypeError(`${name} must be a string or a number, but its type is ${typeof id}.`);
}

function missing(name: string): never {
  throw new TypeError(`StatekeelSaver needs a ${name}. Pass { configurable: { ${name}: "…" } } as the config.`);
}

function addressOf(config: RunnableConfig): { thread?: string; ns?: string; id?: string } {
  return {
    thread: idOf("thread_id", config.configurable?.thread_id),
    ns: idOf("checkpoint_ns", config.configurable?.checkpoint_ns),
    id: idOf("checkpoint_id", getCheckpointId(config) || undefined),
  };
}

const configOf = (thread_id: string, checkpoint_ns: string, checkpoint_id: string): RunnableConfig => ({
  configurable: { thread_id, checkpoint_ns, checkpoint_id },
});

/** Keeps LangGraph's checkpoints in Statekeel. */
export class StatekeelSaver extends BaseCheckpointSaver {
  readonly #client: Statekeel;
  readonly #prefix: string;
  readonly #records: Records;

  constructor({ client, prefix = "langgraph", serde }: StatekeelSaverOptions) {
    super(serde);
    if (!client?.state) throw new TypeError("StatekeelSaver needs { client: new Statekeel({ url }) }.");
    this.#client = client;
    this.#prefix = checkPrefix(prefix);
    this.#records = new Records(client, this.#prefix);
  }

  /** The random fraction keeps two forks of a thread from giving one version to different values. */
  override getNextVersion(current: number | undefined): number {
    return Math.floor(super.getNextVersion(current)) + Math.random();
  }

  async put(
    config: RunnableConfig,
    { channel_values: values, ...checkpoint }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const { thread = missing("thread_id"), ns = "", id: parent } = addressOf(config);
    const keys = new Keys(this.#prefix, thread, ns);
    const key = keys.checkpoint(checkpoint.id);
    const opening = JSON.stringify({ thread, ns, parent, checkpoint }).slice(0, -1);
    const [payload, ...changed] = await Promise.all([
      dump(this.serde, metadata),
      ...Object.entries(newVersions)
        .filter(([channel]) => Object.hasOwn(values, channel))
        .map(async ([channel, version]) => ({
          key: keys.value(channel, version),
          json: await dump(this.serde, values[channel]),
        })),
    ]);
    await this.#records.commit({ key, json: `${opening},"metadata":${payload}}` }, changed);
    return configOf(thread, ns, checkpoint.id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ""): Promise<void> {
    const { thread = missing("thread_id"), ns = "", id = missing("checkpoint_id") } = addressOf(config);
    if (writes.length === 0) return;
    const key = new Keys(this.#prefix, thread, ns).task(id, taskId);
    const json = await dumpTask(this.serde, taskId, taskPath, writes);
    await this.#records.upsert<TaskRecord>({ key, json }, (stored) => mergeTask(stored, JSON.parse(json)));
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread, ns = "", id } = addressOf(config);
    if (thread === undefined) return undefined;
    const keys = new Keys(this.#prefix, thread, ns);
    const record = id
      ? await this.#records.get<CheckpointRecord>(keys.checkpoint(id))
      : (await this.#records.list<CheckpointRecord>(keys.checkpoints, 1))[0];
    return record && this.#load(record);
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const { before, filter } = options;
    let wanted = options.limit ?? Number.POSITIVE_INFINITY;
    const search = { ...addressOf(config), before: before && addressOf(before).id };
    const found = findCheckpoints(this.#client, this.#prefix, search);
    for (let more = true; more && wanted >= 1; ) {
      const keys: string[] = [];
      while (more && keys.length < (filter ? READ_AHEAD : Math.min(wanted, READ_AHEAD))) {
        const next = await found.next();
        if (next.done) more = false;
        else keys.push(next.value);
      }
      const records = await Promise.all(keys.map((key) => this.#matching(key, filter)));
      const matches = records.filter((record) => record !== undefined).slice(0, wanted);
      wanted -= matches.length;
      yield* await Promise.all(matches.map((record) => this.#load(record)));
    }
  }

  /** Purges the thread, which erases it. The token needs `admin`. */
  async deleteThread(threadId: string): Promise<void> {
    const thread = idOf("threadId", threadId);
    if (thread === undefined) throw new TypeError("deleteThread needs the id of a thread.");
    await this.#client.state.purge({ prefix: threadKey(this.#prefix, thread) });
  }

  async #matching(key: string, filter?: object): Promise<CheckpointRecord | undefined> {
    const record = await this.#records.get<CheckpointRecord>(key);
    return !record || !filter || contains(await load(this.serde, record.metadata), { ...filter })
      ? record
      : undefined;
  }

  async #load({ thread, ns, parent, checkpoint: bare, metadata }: CheckpointRecord): Promise<CheckpointTuple> {
    const keys = new Keys(this.#prefix, thread, ns);
    const [channel_values, pendingWrites] = await Promise.all([
      this.#values(keys, bare.channel_versions ?? {}),
      this.#writes(keys, bare.id),
    ]);
    const checkpoint = { ...bare, channel_values };
    if (checkpoint.v < 4 && parent) await this.#adoptSends(keys, checkpoint, parent);
    return {
      config: configOf(thread, ns, checkpoint.id),
      checkpoint,
      metadata: (await load(this.serde, metadata)) as CheckpointMetadata,
      parentConfig: parent ? configOf(thread, ns, parent) : undefined,
      pendingWrites,
    };
  }

  async #values(keys: Keys, versions: ChannelVersions): Promise<Record<string, unknown>> {
    const entries = await Promise.all(
      Object.entries(versions).map(async ([channel, version]) => {
        const payload = await this.#records.get<Payload>(keys.value(channel, version));
        return payload ? [[channel, await load(this.serde, payload)]] : [];
      }),
    );
    return Object.fromEntries(entries.flat());
  }

  async #writes(keys: Keys, checkpointId: string) {
    return loadTasks(this.serde, await this.#records.list<TaskRecord>(keys.tasks(checkpointId)));
  }

  /** Before format 4, a checkpoint's sends were kept only among its parent's writes. */
  async #adoptSends(keys: Keys, checkpoint: Checkpoint, parent: string): Promise<void> {
    const sends = (await this.#writes(keys, parent)).filter(([, channel]) => channel === TASKS);
    if (sends.length === 0) return;
    const versions = Object.values(checkpoint.channel_versions);
    checkpoint.channel_values[TASKS] = sends.map(([, , send]) => send);
    checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
  }
}
