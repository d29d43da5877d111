// `npm run bench:recovery`: the longest that a client waits through each fault.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startLinkedKafka } from "../test/faults/brokers.ts";
import { type Cluster, startCluster } from "../test/faults/cluster.ts";
import { BROKER_FAULTS, FAULTS, REPLICA_FAULTS } from "../test/faults/faults.ts";
import { seeded } from "../test/faults/random.ts";
import { Http, inParallel, range } from "../test/support/http.ts";
import { envelope } from "./prose.ts";

const ROLES = [["api"], ["writer"], ["writer"], ["projector"], ["projector"]];
const VERSIONS = 200_000;

/** Eight clients, on every partition, put and get in turn and try again after a 503. */
function probe(cluster: Cluster) {
  const http = new Http(cluster.apis[0].server.url);
  const state = { running: true, longestMs: 0, rounds: range(8).map(() => 0) };
  const timed = async (send: () => Promise<{ status: number }>) => {
    const start = performance.now();
    while ((await send()).status !== 200) await sleep(10);
    state.longestMs = Math.max(state.longestMs, performance.now() - start);
  };
  const client = async (n: number) => {
    for (; state.running; await sleep(10)) {
      const [key, seq] = [`probe/a${n}/run/1`, ++state.rounds[n]];
      await timed(() => http.put(key, seq));
      await timed(() => http.call("state.get", { key }));
    }
  };
  const clients = Promise.all(range(8).map(client));
  const settle = async () => {
    const goals = state.rounds.map((rounds) => rounds + 50);
    while (state.rounds.some((rounds, n) => rounds < goals[n])) await sleep(50);
  };
  return {
    /** Prints the longest wait from the first fault until all is well after the last. */
    async measure(name: string, ...faults: (() => Promise<unknown>)[]) {
      await settle();
      state.longestMs = 0;
      for (const fault of faults) await fault().then(settle);
      console.log(`| ${name} | ${(state.longestMs / 1000).toFixed(2)} s |`);
    },
    stop() {
      state.running = false;
      return clients;
    },
  };
}

async function withCluster(
  brokers: number,
  work: (cluster: Cluster, measure: ReturnType<typeof probe>["measure"]) => Promise<void>,
) {
  const kafka = await startLinkedKafka(brokers, ROLES.length, false);
  const cluster = await startCluster(kafka, { roles: ROLES, flags: ["--partitions", "3"] });
  const clients = probe(cluster);
  await sleep(5000);
  await work(cluster, clients.measure);
  await clients.stop();
  await cluster.stop();
  await kafka.stop();
}

console.log("| fault | longest wait |\n|---|---|");
await withCluster(1, async (cluster, measure) => {
  const { nodes, redis } = cluster;
  for (const role of ["writer", "projector"]) {
    const servers = nodes.filter(({ roles }) => roles.includes(role)).map(({ server }) => server);
    for (const signal of ["SIGKILL", "SIGTERM"] as const) {
      await measure(
        `${signal} of a ${role}`,
        ...servers.flatMap((server) => [() => server.stop(signal), () => server.start()]),
      );
    }
  }
  await measure("a writer cut off from Kafka", () => FAULTS["cut off from Kafka"](cluster, seeded(1)));
  await measure("the only broker killed and restarted", () => BROKER_FAULTS["kill the leader"](cluster, seeded(1)));
  await measure("Redis full for 1 s", () => FAULTS["fill Redis"](cluster, seeded(1)));

  const http = new Http(cluster.apis[0].server.url);
  const fill = async (scope: number) => {
    for (const seq of range(VERSIONS / 1000, 1)) {
      const ops = range(100).map(
        (n) => `{"op":"put","key":"fill/a${scope}/run/${n}","seq":${seq},"state":${envelope(seq, 1024)}}`,
      );
      await http.ok("state.commit", `{"ops":[${ops}]}`);
    }
  };
  await inParallel(range(10), fill);
  const restart = () => redis.kill().then(() => redis.start());
  const log = `${VERSIONS.toLocaleString("en")} versions of 1 KiB in the log`;
  await measure(`Redis emptied, with ${log}`, () => redis.call("flushall"));
  await measure("Redis restarted without a snapshot, with the same log", restart);
  await redis.call("save");
  await sleep(2000);
  await measure("Redis restarted from a snapshot, or a replica, 2 s stale", restart);
  rmSync(join(redis.folder, "dump.rdb"));
});

await withCluster(3, async (cluster, measure) => {
  for (const [name, fault] of Object.entries({ ...BROKER_FAULTS, ...REPLICA_FAULTS })) {
    await measure(`three brokers: ${name}`, () => fault(cluster, seeded(1)));
  }
});
process.exit(0);
