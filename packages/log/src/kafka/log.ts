import { partitionIdsOf } from "@statekeel/schemas";
import type { Log } from "../port.ts";
import { Cluster } from "./cluster.ts";
import type { Address } from "./connection.ts";
import { KafkaPartition } from "./partition.ts";
import { explainFailure, type KafkaSecurity } from "./security.ts";
import { openTopics, type TopicSettings } from "./topics.ts";

export interface KafkaSettings extends TopicSettings, KafkaSecurity {
  brokers: readonly Address[];
}

/** Makes one attempt. It throws a `FatalError` for what waiting will not cure. */
export async function openKafkaLog(settings: KafkaSettings, mayCreate = true): Promise<Log> {
  const cluster = new Cluster(settings.brokers, settings);
  try {
    const topics = await openTopics(cluster, settings, mayCreate);
    const partitionIds = partitionIdsOf(topics.envelopes.partitions);
    return {
      location: `${settings.namespace}.* in Kafka at ${cluster.location}`,
      partitions: partitionIds.map(
        (partitionId) => new KafkaPartition(cluster, topics[partitionId.stream], partitionId),
      ),
      ping: async () => void (await cluster.layout(topics.envelopes.name)),
      close: async () => cluster.close(),
    };
  } catch (error) {
    cluster.close();
    throw explainFailure(error, cluster.location);
  }
}
