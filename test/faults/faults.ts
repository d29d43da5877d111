import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "./cluster.ts";
import type { Link } from "./proxy.ts";
import type { Random } from "./random.ts";

/** Longer than a lease, and than the time that the others need to take over. */
const PAST_LEASE_MS = 3500;
/** Longer than Kafka takes to depose a leader that it cannot reach. */
const PAST_SESSION_MS = 16_000;

const SAVE_VIEWS = `
for _, pattern in ipairs({ '*:rows', '*:index' }) do
  for _, key in ipairs(redis.call('KEYS', pattern)) do redis.call('HSET', 'saved', key, redis.call('DUMP', key)) end
end`;
const RESTORE_VIEWS = `
for _, key in ipairs(redis.call('HKEYS', 'saved')) do
  redis.call('RESTORE', key, 0, redis.call('HGET', 'saved', key), 'REPLACE')
end
redis.call('DEL', 'saved')`;

async function during(links: Link[], fault: "cut" | "deafen", ms: number): Promise<void> {
  for (const link of links) link[fault]();
  await sleep(ms);
  for (const link of links) link.heal();
}

const writerOf = ({ nodes }: Cluster, random: Random) =>
  random.pick(nodes.filter(({ roles }) => roles.includes("writer")));

type Fault = (cluster: Cluster, random: Random) => Promise<unknown>;

/** Each fault does its harm, and then undoes whatever the store cannot be expected to. */
export const FAULTS: Record<string, Fault> = {
  async "kill -9"({ nodes }, random) {
    const { server } = random.pick(nodes);
    await server.stop();
    await sleep(random.pick([0, PAST_LEASE_MS]));
    await server.start();
  },
  async SIGTERM({ nodes }, random) {
    const { server } = random.pick(nodes);
    const code = await server.stop("SIGTERM");
    if (code !== 0)
      throw new Error(`a process exited with ${code} on SIGTERM:\n${server.process.output.slice(-3000)}`);
    await server.start();
  },
  async pause({ nodes }, random) {
    const { child } = random.pick(nodes).server.process;
    child.kill("SIGSTOP");
    await sleep(PAST_LEASE_MS);
    child.kill("SIGCONT");
  },
  "cut off"({ nodes }, random) {
    const { inbound, toRedis, toKafka } = random.pick(nodes);
    return during([inbound, toRedis, ...toKafka], "cut", PAST_LEASE_MS);
  },
  "cut off from Kafka": (cluster, random) => during(writerOf(cluster, random).toKafka, "cut", PAST_LEASE_MS + 1000),
  "cut off from Redis": ({ nodes }, random) => during([random.pick(nodes).toRedis], "cut", PAST_LEASE_MS),
  "lose Kafka's replies": (cluster, random) => during(writerOf(cluster, random).toKafka, "deafen", 300),
  "lose Redis's replies": ({ nodes }, random) => during([random.pick(nodes).toRedis], "deafen", 300),
  "lose a writer's replies": (cluster, random) => during([writerOf(cluster, random).inbound], "deafen", 300),
  "wipe Redis": ({ redis }) => redis.call("flushall"),
  async "roll Redis back"({ redis }) {
    await redis.call("save").catch(() => {});
    await sleep(700);
    await redis.kill();
    await redis.start();
    rmSync(join(redis.folder, "dump.rdb"), { force: true });
  },
  /** As when a proxy turns to a stale replica: no connection breaks, so nothing tells a projector to look again. */
  async "roll the views back unseen"({ redis }) {
    for (let times = 0; times < 5; times++) {
      await redis.call("eval", SAVE_VIEWS, 0);
      await sleep(200);
      await redis.call("eval", RESTORE_VIEWS, 0);
      await sleep(100);
    }
  },
  async "fill Redis"({ redis }) {
    await redis.call("config", "set", "maxmemory", 1);
    await sleep(1000);
    await redis.call("config", "set", "maxmemory", 0);
  },
  async rebuild(cluster) {
    const rebuilding = cluster.tool("rebuild");
    if ((await rebuilding.exited) !== 0) throw new Error(`the rebuild failed:\n${rebuilding.output}`);
  },
};

/** These take tens of seconds each. */
export const BROKER_FAULTS: Record<string, Fault> = {
  async "kill the leader"(cluster) {
    const leader = await cluster.leader();
    await leader.stop();
    if (cluster.kafka.brokers.length > 1) await sleep(PAST_SESSION_MS);
    await leader.start();
  },
  async "stop the leader"(cluster) {
    const leader = await cluster.leader();
    await leader.stop("SIGTERM");
    await leader.start();
  },
};

export const REPLICA_FAULTS: Record<string, Fault> = {
  /** It goes on answering clients, with an end that grows ever staler. */
  async "cut the leader off from the other brokers"(cluster) {
    await during(cluster.kafka.peerLinks.get((await cluster.leader()).id), "cut", PAST_SESSION_MS);
  },
};
