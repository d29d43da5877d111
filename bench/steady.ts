// `npm run bench:steady [-- MINUTES]`: the server's memory under a steady load of every kind of work.

import { setTimeout as sleep } from "node:timers/promises";
import { Statekeel } from "@statekeel/client";
import { startKafka } from "../test/servers/kafka.ts";
import { startRedis } from "../test/servers/redis.ts";
import { startServer } from "../test/servers/statekeel.ts";
import { memoryMb } from "./measure.ts";
import { prose } from "./prose.ts";
import { many } from "./users/agent.ts";

const MINUTES = Number(process.argv[2] ?? 60);
/** Each turn is six operations. */
const TURNS_PER_SECOND = 100;

const [kafka, redis] = await Promise.all([startKafka(), startRedis()]);
const retention = [
  "--retain-history",
  "5m",
  "--retain-tasks",
  "5m",
  "--retain-calls",
  "5m",
  "--erase-within",
  "20m",
];
const store = await startServer(["--kafka", kafka.address, "--redis", redis.url, ...retention]);
const keel = new Statekeel({ url: store.url });

async function turn(n: number): Promise<void> {
  const [key, task_id, principal, ts] = [
    `fleet/a${n % 1000}/run/1`,
    `t${n}`,
    `p${n % 100}`,
    Math.floor(Date.now() / 1000),
  ];
  await Promise.all([
    keel.state.put({ key, seq: n + 1, state: { state: prose(1000) } }),
    keel.state.get({ key }),
    keel.tasks.put({ task: { task_id, principal, state: "completed", updated_at: ts } }),
    keel.events.append({ event: { task_id, principal, seq: 1, ts } }),
    keel.calls.record({ call: { principal, ts } }),
    keel.tasks.list({ principal, limit: 5 }),
  ]);
}

// A watcher that comes and goes, as well as the scrapes of a monitor.
const visits = setInterval(async () => {
  await (await fetch(`${store.url}/metrics`)).text();
  for await (const _ of keel.watch({ stream: "state" })) break;
}, 2000);

let turns = 0;
console.log("| minutes | operations | lowest memory | highest |\n|---|---|---|---|");
for (let part = 1, start = performance.now(); part <= 6; part++) {
  const samples: number[] = [];
  while (performance.now() - start < (part * MINUTES * 60_000) / 6) {
    await Promise.all([many(TURNS_PER_SECOND / 10, () => turn(turns++)), sleep(100)]);
    samples.push(memoryMb(store.process, "VmRSS"));
  }
  const [low, high] = [Math.min(...samples), Math.max(...samples)].map(Math.round);
  console.log(`| to ${(part * MINUTES) / 6} | ${(6 * turns).toLocaleString("en")} | ${low} MB | ${high} MB |`);
}
clearInterval(visits);
await store.stop();
await Promise.all([kafka.stop(), redis.stop()]);
process.exit(0);
