import { Kafka as Client, logLevel } from "kafkajs";
import { type Broker, startKafka } from "../servers/kafka.ts";
import { freePort } from "../servers/process.ts";
import { Link } from "./proxy.ts";

/**
 * Brokers that each of `processes` reaches through links of its own. A broker tells clients where to
 * go on, so it has a listener for each process, which advertises that process's link.
 */
export async function startLinkedKafka(brokerCount: number, processes: number, quickStart = true) {
  const clientLinks: Link[][] = Array.from({ length: processes }, () => []);
  /** By broker id: the links between it and the other brokers. */
  const peerLinks = new Map<number, Link[]>();
  const between = async (port: number, ...ids: number[]) => {
    const link = await Link.to(port);
    for (const id of ids) peerLinks.set(id, [...(peerLinks.get(id) ?? []), link]);
    return link.port;
  };

  const settings = async (broker: Broker, all: Broker[]) => {
    const listeners = [
      ["CLIENT", broker.port, broker.port],
      ["PEER", broker.peerPort, await between(broker.peerPort, broker.id)],
    ];
    for (const [index, links] of clientLinks.entries()) {
      const port = await freePort();
      links.push(await Link.to(port));
      listeners.push([`P${index}`, port, links.at(-1).port]);
    }
    const voters = [];
    for (const { id, controllerPort } of all) {
      voters.push(
        `${id}@127.0.0.1:${id === broker.id ? controllerPort : await between(controllerPort, id, broker.id)}`,
      );
    }
    const bound = [...listeners, ["CONTROLLER", broker.controllerPort]];
    return {
      listeners: bound.map(([name, port]) => `${name}://127.0.0.1:${port}`).join(),
      "advertised.listeners": listeners.map(([name, , port]) => `${name}://127.0.0.1:${port}`).join(),
      "listener.security.protocol.map": bound.map(([name]) => `${name}:PLAINTEXT`).join(),
      "controller.quorum.voters": voters.join(),
      "num.network.threads": 1,
    };
  };
  const kafka = await startKafka({ brokers: brokerCount, settings, quickStart });

  /** Each partition's leader and replicas in step, as the broker at `port` sees them. */
  const partitionsOf = async (topics: string[], port: number) => {
    const admin = new Client({
      brokers: [`127.0.0.1:${port}`],
      logLevel: logLevel.NOTHING,
      retry: { retries: 0 },
    }).admin();
    try {
      await admin.connect();
      return (await admin.fetchTopicMetadata({ topics })).topics.flatMap(({ partitions }) => partitions);
    } catch {
      return undefined;
    } finally {
      await admin.disconnect();
    }
  };

  return {
    ...kafka,
    clientLinks,
    peerLinks,
    partitionsOf,
    async stop() {
      await kafka.stop();
      for (const link of [...clientLinks, ...peerLinks.values()].flat()) link.close();
    },
  };
}

export type LinkedKafka = Awaited<ReturnType<typeof startLinkedKafka>>;
