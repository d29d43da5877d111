import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  type DeltaChannelHistory,
  getCheckpointId,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
  WRITES_IDX_MAP,
} from "@langchain/langgraph-checkpoint";
import { snapshot } from "../documents/tree.ts";
import type { Statekeel } from "../statekeel.ts";
import { deltaChannelsOf, sendsOf, withCheckpoint, withWrites } from "./changes.ts";
import { checkPrefix } from "./keys.ts";
import { type Found, inRunOrder, memberOf, type StoredCheckpoint, type Write } from "./layout.ts";
import { isUnstorable, Payloads } from "./payloads.ts";
import { keepLatest } from "./prune.ts";
import { contains, findCheckpoints, type Match } from "./search.ts";
import { Threads } from "./threads.ts";

export interface StatekeelSaverOptions {
  client: Statekeel;
  /** Where the threads' keys start. The default is `langgraph`. */
  prefix?: string;
  /** Replaces LangGraph's serializer for values, writes and metadata. */
  serde?: SerializerProtocol;
}

/** How many checkpoints `list` loads at once. */
const READ_AHEAD = 8;
/** An id is in the index of every later version. */
const CHECKPOINT_ID_MAX = 160;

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

function threadIdOf(method: string, threadId: unknown): string {
  const thread = idOf("threadId", threadId);
  if (thread === undefined) throw new TypeError(`${method} needs the id of a thread.`);
  return thread;
}

/** Keeps LangGraph's checkpoints in Statekeel. */
export class StatekeelSaver extends BaseCheckpointSaver {
  readonly #threads: Threads;
  #lastPayloads: Payloads | undefined;

  constructor({ client, prefix = "langgraph", serde }: StatekeelSaverOptions) {
    super(serde);
    if (!client?.state) throw new TypeError("StatekeelSaver needs { client: new Statekeel({ url }) }.");
    this.#threads = new Threads(client, checkPrefix(prefix));
  }

  /** `serde` is a public member, which a subclass may replace. */
  get #payloads(): Payloads {
    if (this.#lastPayloads?.serde !== this.serde) this.#lastPayloads = new Payloads(this.serde);
    return this.#lastPayloads;
  }

  async put(
    config: RunnableConfig,
    { channel_values, ...bare }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const { thread = missing("thread_id"), ns = "", id: parent = null } = addressOf(config);
    if (bare.id.length > CHECKPOINT_ID_MAX)
      throw new RangeError(
        `A checkpoint's id may have ${CHECKPOINT_ID_MAX} characters, not ${bare.id.length}. Use uuid6().`,
      );
    const checkpoint = snapshot(bare) as StoredCheckpoint["checkpoint"];
    const deltaChannels = deltaChannelsOf(metadata);
    const [payload, ...entries] = await Promise.all([
      this.#payloads.dump(metadata),
      ...Object.entries(channel_values ?? {})
        .filter(([, value]) => !isUnstorable(value))
        .map(async ([channel, value]) => [channel, await this.#payloads.dump(value)] as const),
    ]);
    const given = {
      values: Object.fromEntries(entries),
      checkpoint,
      metadata: payload,
      parent,
      newVersions,
      deltaChannels,
    };
    await this.#threads.change({ thread, ns }, { isCheckpoint: true }, (namespace, version) =>
      withCheckpoint(namespace, version, given),
    );
    return configOf(thread, ns, checkpoint.id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ""): Promise<void> {
    const { thread = missing("thread_id"), ns = "", id = missing("checkpoint_id") } = addressOf(config);
    if (writes.length === 0) return;
    const stored = await Promise.all(
      writes.map(
        async ([channel, value], at): Promise<Write> => [
          id,
          taskId,
          taskPath,
          memberOf(WRITES_IDX_MAP, channel) ?? at,
          channel,
          await this.#payloads.dump(value),
        ],
      ),
    );
    await this.#threads.change({ thread, ns }, { isCheckpoint: false }, ({ head }) => withWrites(head, stored));
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread, ns = "", id } = addressOf(config);
    if (thread === undefined) return undefined;
    const { found } = await this.#threads.find({ thread, ns }, id);
    return found && this.#tupleOf(found);
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const { before, filter } = options;
    let wanted = options.limit ?? Number.POSITIVE_INFINITY;
    const matches = findCheckpoints(this.#threads, {
      ...addressOf(config),
      before: before && addressOf(before).id,
    });
    for (let more = true; more && wanted >= 1; ) {
      const some: Match[] = [];
      while (more && some.length < (filter ? READ_AHEAD : Math.min(wanted, READ_AHEAD))) {
        const next = await matches.next();
        if (next.done) more = false;
        else some.push(next.value);
      }
      for (const found of await Promise.all(some.map(({ load }) => load()))) {
        if (!found || (filter && !contains(await this.#payloads.load(found.stored.metadata), { ...filter })))
          continue;
        yield await this.#tupleOf(found);
        if (--wanted < 1) return;
      }
    }
  }

  override async getDeltaChannelHistory({
    config,
    channels,
  }: {
    config: RunnableConfig;
    channels: string[];
  }): Promise<Record<string, DeltaChannelHistory>> {
    const { thread, ns = "", id } = addressOf(config);
    // A run asks about the checkpoint that it has just loaded, and what that carries never changes.
    const latest = thread === undefined ? undefined : this.#threads.peek({ thread, ns })?.head?.latest;
    let histories = latest && latest.checkpoint.id === id ? latest.histories : {};
    if (thread !== undefined && channels.some((channel) => !memberOf(histories, channel))) {
      const { namespace, found } = await this.#threads.find({ thread, ns }, id);
      histories = found ? await namespace.historiesOf(found.stored, channels) : {};
    }
    const load = async (channel: string): Promise<[string, DeltaChannelHistory]> => {
      const { seed, writes: stored = [] } = memberOf(histories, channel) ?? {};
      const writes: CheckpointPendingWrite[] = [];
      for (const [task, value] of stored) writes.push([task, channel, await this.#payloads.load(value)]);
      return [channel, seed ? { writes, seed: await this.#payloads.load(seed) } : { writes }];
    };
    return Object.fromEntries(await Promise.all(channels.map(load)));
  }

  /** Purges the thread, which erases it. The token needs `admin`. */
  async deleteThread(threadId: string): Promise<void> {
    await this.#threads.delete(threadIdOf("deleteThread", threadId));
  }

  /** Erases all but the latest checkpoint of each thread, or with `"delete"` the whole threads. The token needs `admin`. */
  async prune(
    threadIds: readonly string[],
    { strategy = "keep_latest" }: { strategy?: "keep_latest" | "delete" } = {},
  ): Promise<void> {
    if (!Array.isArray(threadIds)) throw new TypeError("prune needs an array of thread ids.");
    if (strategy !== "keep_latest" && strategy !== "delete")
      throw new TypeError('The strategy must be "keep_latest" or "delete".');
    for (const thread of threadIds.map((id) => threadIdOf("prune", id)))
      await (strategy === "delete"
        ? this.#threads.delete(thread)
        : keepLatest(this.#threads, thread, this.#payloads));
  }

  async #tupleOf(found: Found): Promise<CheckpointTuple> {
    const { thread, ns, stored, writes } = found;
    const payloads = this.#payloads;
    const [metadata, values, pendingWrites] = await Promise.all([
      payloads.load(stored.metadata),
      Promise.all(
        Object.entries(stored.values).map(async ([channel, value]) => [channel, await payloads.load(value)]),
      ),
      Promise.all(
        inRunOrder(writes).map(
          async ([, task, , , channel, value]): Promise<CheckpointPendingWrite> => [
            task,
            channel,
            await payloads.load(value),
          ],
        ),
      ),
    ]);
    const checkpoint = {
      ...(snapshot(stored.checkpoint) as Checkpoint),
      channel_values: Object.fromEntries(values),
    };
    if (checkpoint.v < 4) await this.#adoptSends(found, checkpoint);
    return {
      config: configOf(thread, ns, checkpoint.id),
      checkpoint,
      metadata: metadata as CheckpointMetadata,
      parentConfig: stored.parent === null ? undefined : configOf(thread, ns, stored.parent),
      pendingWrites,
    };
  }

  async #adoptSends({ thread, ns, stored }: Found, checkpoint: Checkpoint): Promise<void> {
    const parent =
      stored.parent === null ? undefined : (await this.#threads.find({ thread, ns }, stored.parent)).found;
    const sends = parent
      ? sendsOf(parent).map((write) => write[5])
      : memberOf(stored.histories, TASKS)?.writes.map(([, send]) => send);
    if (!sends?.length) return;
    const versions = Object.values(checkpoint.channel_versions);
    checkpoint.channel_values[TASKS] = await Promise.all(sends.map((send) => this.#payloads.load(send)));
    checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
  }
}
