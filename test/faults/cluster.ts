import { randomBytes } from "node:crypto";
import { freePort, until } from "../servers/process.ts";
import { startRedis } from "../servers/redis.ts";
import { BIN, Server, statekeel } from "../servers/statekeel.ts";
import type { LinkedKafka } from "./brokers.ts";
import { Link } from "./proxy.ts";

const ALL = ["api", "writer", "projector"];

/** Both the shortcuts inside a process and the links between processes are in use. */
export const MIXED = [ALL, ALL, ["api"], ["writer"], ["projector"]];

export interface ClusterOptions {
  roles?: string[][];
  bin?: string;
  flags?: string[];
}

/** A new store whose processes reach Kafka, Redis and each other only through links that a test controls. */
export async function startCluster(
  kafka: LinkedKafka,
  { roles = MIXED, bin = BIN, flags = [] }: ClusterOptions = {},
) {
  const namespace = `f${randomBytes(5).toString("hex")}`;
  const redis = await startRedis();
  const nodes = [];
  for (const [index, names] of roles.entries()) {
    const port = await freePort();
    const [inbound, toRedis, toKafka] = [await Link.to(port), await Link.to(redis.port), kafka.clientLinks[index]];
    const url = `http://127.0.0.1:${inbound.port}`;
    const place = [
      "--kafka",
      toKafka.map((link) => `127.0.0.1:${link.port}`).join(),
      "--redis",
      `redis://127.0.0.1:${toRedis.port}`,
    ];
    const own = ["--namespace", namespace, "--advertise", url, "--role", names.join(), ...flags];
    nodes.push({
      roles: names,
      url,
      inbound,
      toRedis,
      toKafka,
      server: new Server(port, [...place, ...own], {}, bin),
    });
  }

  const topics = ["envelopes", "tasks", "calls"].map((stream) => `${namespace}.${stream}`);
  const cluster = {
    kafka,
    redis,
    nodes,
    apis: nodes.filter((node) => node.roles.includes("api")),
    start: () => Promise.all(nodes.map(({ server }) => server.start())),
    kill: () => Promise.all(nodes.map(({ server }) => server.stop())),
    tool: (...args: string[]) =>
      statekeel([...args, "--kafka", kafka.address, "--redis", redis.url, "--namespace", namespace], {}, bin),

    /** The broker that leads the first partition, once every replica is in step. */
    async leader() {
      const settled = async () => {
        const partitions = await kafka.partitionsOf(topics, kafka.brokers[0].port);
        return partitions?.every(({ isr }) => isr.length === kafka.brokers.length) && partitions[0].leader;
      };
      const id = await until("every replica was in step", settled, 120_000);
      return kafka.brokers.find((broker) => broker.id === id);
    },

    async stop() {
      await cluster.kill();
      await redis.stop();
      for (const { inbound, toRedis } of nodes) for (const link of [inbound, toRedis]) link.close();
    },
  };
  await cluster.start();
  return cluster;
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
