import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../servers/process.ts";
import { Http, inParallel, range } from "../support/http.ts";
import type { LinkedKafka } from "./brokers.ts";
import { type Cluster, type ClusterOptions, startCluster } from "./cluster.ts";
import { BROKER_FAULTS, FAULTS, REPLICA_FAULTS } from "./faults.ts";
import { FeedFollower } from "./feed-follower.ts";
import type { Contents, History, Operation } from "./history.ts";
import { seeded } from "./random.ts";
import { itemsOf, Workload } from "./workload.ts";

const CLIENTS = 32;
const EVERY_FAULT = { ...FAULTS, ...BROKER_FAULTS, ...REPLICA_FAULTS };

/** Reads everything that the workload touched. Each subject's last state is also one more read for the history. */
async function readContents(cluster: Cluster, subjects: string[], reads: Operation[]): Promise<Contents> {
  const http = new Http(cluster.apis[0].server.url);
  await until(
    "the store answered",
    async () => (await http.call("purges.list", { limit: 1 })).status === 200,
    120_000,
  );
  const contents: Contents = {
    purgeable: (await http.ok("state.list", { prefix: "purgeable/" })).keys.map(({ key }) => key),
  };
  const read = async (subject: string) => {
    const start = performance.now();
    const saw = (kind, result) =>
      reads.push({ subject, kind, start, end: performance.now(), outcome: "ok", result });
    if (subject.startsWith("task")) {
      contents[subject] = [(await http.call("tasks.get", { task_id: subject })).body.agent_id ?? ""];
      saw("getTask", contents[subject][0] || null);
    } else if (subject.startsWith("events")) {
      contents[subject] = itemsOf((await http.ok("events.list", { task_id: subject })).events);
      saw("events", contents[subject].join(" "));
    } else if (subject.startsWith("calls")) {
      contents[subject] = itemsOf((await http.ok("calls.list", { principal: subject })).calls);
      saw("calls", contents[subject].filter((item) => Number.parseInt(item, 10) <= 16).join(" "));
    } else {
      const { versions } = await http.ok("state.history", { key: subject });
      const { results } = await http.ok("state.batch", {
        ops: [{}, ...versions].map(({ revision }) => ({ op: "get", key: subject, revision })),
      });
      const failed = results.find(({ ok }) => !ok);
      if (failed) throw new Error(`state.batch answered ${JSON.stringify(failed)}`);
      contents[subject] = results.slice(1).flatMap(({ state }) => state?.state ?? []);
      saw("get", results[0].state?.state ?? null);
    }
  };
  await inParallel(subjects, read, 8);
  return contents;
}

export interface Schedule extends ClusterOptions {
  seed: number;
  /** The faults to inflict, in order. */
  faults: string[];
  /** The longest calm between two faults. */
  calmMs?: number;
}

/** Runs clients against a new cluster while it suffers the faults, and returns all that the checkers need. */
export async function runSchedule(kafka: LinkedKafka, { seed, faults, calmMs = 1500, ...options }: Schedule) {
  const flags = ["--partitions", String(Math.max(2, kafka.brokers.length)), "--erase-within", "10s"];
  const cluster = await startCluster(kafka, { flags, ...options });
  const workload = new Workload(cluster.apis.map(({ url }) => url));
  const follower = new FeedFollower(
    cluster.apis.map(({ url }) => url),
    seeded(seed * 100 + CLIENTS),
  );
  try {
    const clients = [
      ...range(CLIENTS).map((n) => workload.run(seeded(seed * 100 + n), "records")),
      workload.run(seeded(-seed), "purges"),
    ];
    const random = seeded(seed);
    const progress = async (count: number) => {
      const goal = workload.operations.length + count;
      const recent = () => workload.operations.slice(-count).filter(({ outcome }) => outcome !== "unknown").length;
      await until(
        "clients got answers again",
        () => workload.operations.length >= goal && recent() > 0.9 * count,
        120_000,
      );
    };
    const start = performance.now();
    for (const fault of faults) {
      await progress(500);
      await sleep(random.between(0, calmMs));
      await EVERY_FAULT[fault](cluster, random);
      const dead = cluster.nodes.find(({ server }) => !server.process.alive);
      if (dead) throw new Error(`a process died by itself:\n${dead.server.process.output.slice(-3000)}`);
    }
    await progress(500);
    workload.stop();
    await Promise.all(clients);
    const seconds = (performance.now() - start) / 1000;
    // Whatever a client gave up on is dropped or has landed by now.
    await sleep(1000);

    const { operations, purgings, surprises } = workload;
    const subjects = [...new Set(operations.map(({ subject }) => subject))];
    const live = await readContents(cluster, subjects, operations);
    const fed = await follower.finish();
    const checking = cluster.tool("check");
    const checkFailure = (await checking.exited) === 0 ? undefined : checking.output;
    await cluster.kill();
    await cluster.redis.call("flushall");
    await cluster.start();
    const history: History = {
      operations,
      purgings,
      live,
      fed,
      rebuilt: await readContents(cluster, subjects, operations),
      checkFailure,
    };
    return { history, surprises, seconds };
  } catch (error) {
    for (const { roles, server } of cluster.nodes)
      error.message += `\n--- ${roles}\n${server.process.output.slice(-1500)}`;
    throw error;
  } finally {
    workload.stop();
    follower.stop();
    await Promise.all([workload.close(), cluster.stop()]);
  }
}

/** Each of the faults once, in an order that the seed decides. */
export function shuffled(faults: string[], seed: number): string[] {
  const random = seeded(seed);
  return faults
    .map((fault) => ({ fault, rank: random.between(0, 1e9) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ fault }) => fault);
}
