import { setTimeout as sleep } from "node:timers/promises";
import { removeFolder, scratchFolder, until } from "../servers/process.ts";
import { Http, inParallel } from "../support/http.ts";
import type { LinkedKafka } from "./brokers.ts";
import { Network } from "./caller.ts";
import { RETENTION_FLAGS } from "./clients/ageing.ts";
import { itemsOf } from "./clients/records.ts";
import { type ClusterOptions, startCluster } from "./cluster.ts";
import { BROKER_FAULTS, FAULTS, REPLICA_FAULTS } from "./faults.ts";
import type { Contents, History } from "./history.ts";
import { seeded } from "./random.ts";
import { createTokens } from "./tokens.ts";
import { startWatchers } from "./watchers.ts";
import { startWorkload, type Workload } from "./workload.ts";

const EVERY_FAULT = { ...FAULTS, ...BROKER_FAULTS, ...REPLICA_FAULTS };

const answers = (http: Http) =>
  until("the store answered", async () => (await http.call("purges.list", { limit: 1 })).status === 200, 120_000);

/** Reads everything that the workload touched. Each subject's last state is also one more read for the history. */
async function readContents(http: Http, workload: Workload): Promise<Contents> {
  const reads = workload.operations;
  const subjects = [...new Set(reads.map(({ subject }) => subject))];
  const contents = await workload.read(http);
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
  /** False for a release that has none. */
  requestIds?: boolean;
  /** Likewise. */
  patches?: boolean;
}

/** Runs clients against a new cluster while it suffers the faults, and returns all that the checkers need. */
export async function runSchedule(kafka: LinkedKafka, schedule: Schedule) {
  const { seed, faults, calmMs = 1500, requestIds = true, patches = requestIds, ...options } = schedule;
  const folder = scratchFolder("tokens");
  const { file, secrets } = await createTokens(folder, options.bin);
  const flags = ["--partitions", String(Math.max(2, kafka.brokers.length)), "--erase-within", "10s"];
  const cluster = await startCluster(kafka, {
    flags: [...flags, "--tokens", file, ...RETENTION_FLAGS],
    ...options,
  });
  const network = new Network(
    cluster.apis.map(({ url }) => url),
    requestIds,
    patches,
  );
  const workload = startWorkload(network, secrets, seed);
  const watchers = startWatchers(network.urls, secrets, seed);
  try {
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
    await workload.stop();
    const seconds = (performance.now() - start) / 1000;
    // Whatever a client gave up on is dropped or has landed by now.
    await sleep(1000);

    const http = new Http(cluster.apis[0].server.url, { authorization: `Bearer ${secrets.operator}` });
    await answers(http);
    await workload.settle(http);
    const check = async () => {
      const checking = cluster.tool("check");
      return (await checking.exited) === 0 ? undefined : checking.output;
    };
    const [live, heard, checkFailure] = await Promise.all([
      readContents(http, workload),
      watchers.finish(),
      check(),
    ]);
    await cluster.kill();
    await cluster.redis.call("flushall");
    await cluster.start();
    await answers(http);
    const rebuilt = await readContents(http, workload);
    const history: History = { ...workload.notes(), ...heard, live, rebuilt, checkFailure };
    return { history, surprises: network.surprises, seconds };
  } catch (error) {
    for (const { roles, server } of cluster.nodes)
      error.message += `\n--- ${roles}\n${server.process.output.slice(-1500)}`;
    throw error;
  } finally {
    watchers.stop();
    await Promise.all([workload.close(), cluster.stop()]);
    removeFolder(folder);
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
