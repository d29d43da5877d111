import { openKafkaLog } from "@statekeel/log";
import { inject, onTestFinished } from "vitest";
import { until } from "../servers/process.ts";

/** A store's topics, through the product's own client. */
export async function openLog(namespace: string, address = inject("kafka").address, partitions?: number) {
  const brokers = address.split(",").map((broker) => ({ host: "127.0.0.1", port: Number(broker.split(":")[1]) }));
  const log = await until("the topics opened", () =>
    openKafkaLog({ brokers, namespace, partitions, flush: true, appendBytesMin: 2 ** 20 }).catch(() => null),
  );
  onTestFinished(() => log.close());
  await until("each partition has a leader", () =>
    Promise.all(log.partitions.map((partition) => partition.end())).catch(() => null),
  );
  return log;
}
