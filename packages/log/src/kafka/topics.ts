import { FatalError, messageOf, pause, present } from "@statekeel/base";
import { KIB, MIB, STREAMS, type Stream } from "@statekeel/schemas";
import { checkPartitionCount } from "../genesis.ts";
import type { Cluster } from "./cluster.ts";
import type { Connection } from "./connection.ts";
import { setTopicConfig, TOPIC_RESOURCE } from "./protocol.ts";

export interface TopicSettings {
  namespace: string;
  /** Default: one for each broker, because each partition syncs separately. */
  partitions?: number | undefined;
  /** What one append must be able to hold. */
  appendBytesMin: number;
  /** False leaves durability to replication alone, for services that forbid `flush.messages`. */
  flush: boolean;
  /** Set by a process that erases. The topics are then made to compact in time. */
  eraseWithinMs?: number | undefined;
}

export interface Topic {
  name: string;
  partitions: number;
  messageBytesMax: number;
  inSyncMin: number;
  compactionLagMs: number;
}

const ADMIN_MS = 15_000;

async function anyBroker(cluster: Cluster, topic: string): Promise<{ admin: Connection; brokers: number }> {
  const { brokers } = await cluster.layout(topic);
  if (!brokers[0]) throw new Error("Kafka has no live broker yet");
  return { admin: cluster.connection(brokers[0], "admin"), brokers: brokers.length };
}

async function create(cluster: Cluster, topic: string, settings: TopicSettings): Promise<void> {
  const { admin, brokers } = await anyBroker(cluster, topic);
  const replicas = Math.min(brokers, 3);
  if (!settings.flush && replicas < 3) {
    throw new FatalError(
      `--kafka-flush false needs three brokers, and Kafka has ${brokers}. Add brokers, or drop the flag.`,
    );
  }
  const config = {
    "cleanup.policy": "compact",
    "compression.type": "producer",
    // Room for a commit of two envelopes of the largest size.
    "max.message.bytes": 2 * settings.appendBytesMin + Math.min(MIB, settings.appendBytesMin),
    // A sync also writes out each index that has changed, and by default they change every 4 KiB.
    "index.interval.bytes": 256 * KIB,
    "min.insync.replicas": Math.min(replicas, 2),
    "unclean.leader.election.enable": false,
    ...(settings.flush && { "flush.messages": 1 }),
  };
  const configEntries = Object.entries(config).map(([name, value]) => ({ name, value: String(value) }));
  const topics = [
    { topic, numPartitions: settings.partitions ?? brokers, replicationFactor: replicas, configEntries },
  ];
  try {
    await admin.use(ADMIN_MS, (broker) => broker.createTopics({ topics, timeout: ADMIN_MS }));
  } catch (error) {
    const cause = (error as { errors?: { type: string; message: string; retriable: boolean }[] }).errors?.[0];
    if (cause?.type === "TOPIC_ALREADY_EXISTS") return;
    if (!cause || cause.retriable) throw error;
    throw new FatalError(
      `Kafka refused to create ${topic} (${cause.type}: ${cause.message}). Have an operator create it with ` +
        `${configEntries.map(({ name, value }) => `${name}=${value}`).join(", ")}.`,
    );
  }
}

/** The settings under which a topic could lose what it acknowledged, each with the value that cures it. */
function unsafeSettings(config: Map<string, string>, replicas: number, settings: TopicSettings): string[] {
  const number = (name: string): number => Number(config.get(name));
  const rules: [name: string, safe: boolean, cure: string][] = [
    ["cleanup.policy", config.get("cleanup.policy") === "compact", "compact"],
    [
      "compression.type",
      ["producer", "uncompressed"].includes(config.get("compression.type") ?? "producer"),
      "producer",
    ],
    ["unclean.leader.election.enable", config.get("unclean.leader.election.enable") !== "true", "false"],
    ["min.insync.replicas", replicas < 2 || number("min.insync.replicas") >= 2, "2"],
    ["flush.messages", number("flush.messages") === 1 || (!settings.flush && replicas >= 3), "1"],
    [
      "max.message.bytes",
      number("max.message.bytes") >= settings.appendBytesMin,
      `${settings.appendBytesMin} or more`,
    ],
  ];
  return rules
    .filter(([, safe]) => !safe)
    .map(([name, , cure]) => `${name} is ${config.get(name)} and must be ${cure}`);
}

/** Gives the broker half of the erase period to compact in. Returns the lag that is then in force. */
async function setCompactionLag(
  admin: Connection,
  topic: string,
  lagMs: number,
  eraseWithinMs: number,
): Promise<number> {
  const wantedMs = Math.ceil(eraseWithinMs / 2);
  if (lagMs === wantedMs) return lagMs;
  const config = {
    "max.compaction.lag.ms": wantedMs,
    "delete.retention.ms": wantedMs,
    "file.delete.delay.ms": Math.min(60_000, Math.ceil(wantedMs / 10)),
  };
  try {
    await admin.send(setTopicConfig(topic, config), ADMIN_MS);
    return wantedMs;
  } catch (error) {
    if (lagMs < wantedMs) return lagMs;
    if ((error as { retriable?: boolean }).retriable !== false) throw error;
    throw new FatalError(
      `${topic} would not be compacted within --erase-within, and Kafka refused to change that (${messageOf(error)}). ` +
        `Set its max.compaction.lag.ms to ${wantedMs} or less.`,
    );
  }
}

async function open(cluster: Cluster, name: string, settings: TopicSettings, mayCreate: boolean): Promise<Topic> {
  let { partitions } = await cluster.layout(name);
  if (partitions.length === 0) {
    if (!mayCreate) throw new FatalError(`Kafka at ${cluster.location} has no topic ${name}. Check --namespace.`);
    await create(cluster, name, settings);
    // Brokers learn of a new topic a moment after it is made.
    for (let tries = 0; partitions.length === 0 && tries < 100; tries++) {
      await pause(20);
      ({ partitions } = await cluster.layout(name));
    }
    if (partitions.length === 0) throw new Error(`Kafka does not know the new topic ${name} yet`);
  }

  const { admin } = await anyBroker(cluster, name);
  const resources = [{ type: TOPIC_RESOURCE, name }];
  const described = await admin.use(ADMIN_MS, (broker) => broker.describeConfigs({ resources }));
  const { configEntries } = present(described.resources[0], "the topic's settings");
  const config = new Map(configEntries.map(({ configName, configValue }) => [configName, configValue]));
  const replicas = Math.min(...partitions.map((partition) => partition.replicas.length));
  const unsafe = unsafeSettings(config, replicas, settings);
  if (unsafe.length > 0) {
    throw new FatalError(
      `The topic ${name} is not safe to use: ${unsafe.join("; ")}. Change it with kafka-configs.`,
    );
  }
  const lagMs = Number(config.get("max.compaction.lag.ms"));
  const { eraseWithinMs } = settings;
  return {
    name,
    compactionLagMs: eraseWithinMs ? await setCompactionLag(admin, name, lagMs, eraseWithinMs) : lagMs,
    partitions: partitions.length,
    messageBytesMax: Number(config.get("max.message.bytes")),
    inSyncMin: Number(config.get("min.insync.replicas")),
  };
}

/** Checks the store's topics, and creates those that are missing if `mayCreate`. */
export async function openTopics(
  cluster: Cluster,
  settings: TopicSettings,
  mayCreate: boolean,
): Promise<Record<Stream, Topic>> {
  const topics: Partial<Record<Stream, Topic>> = {};
  for (const stream of STREAMS) {
    const partitions = topics.envelopes?.partitions;
    const name = `${settings.namespace}.${stream}`;
    const topic = await open(
      cluster,
      name,
      { ...settings, partitions: partitions ?? settings.partitions },
      mayCreate,
    );
    if (partitions === undefined) checkPartitionCount(settings.partitions, topic.partitions);
    else if (topic.partitions !== partitions) {
      throw new FatalError(
        `${name} has ${topic.partitions} partitions and ${topics.envelopes?.name} has ${partitions}. A store's ` +
          "topics keep the one count that they began with. Restore them, or start anew under another --namespace.",
      );
    }
    topics[stream] = topic;
  }
  return topics as Record<Stream, Topic>;
}
