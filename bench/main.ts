// `npm run bench [-- PATTERN] [--rounds N] [--seconds N]`: Statekeel beside PostgreSQL, in one run.
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { startKafka } from "../test/servers/kafka.ts";
import { startPostgres } from "../test/servers/postgres.ts";
import { freePort, Process } from "../test/servers/process.ts";
import { startRedis } from "../test/servers/redis.ts";
import { startServer } from "../test/servers/statekeel.ts";
import { compare, drive, type Sample, type User } from "./measure.ts";
import { Agent, many } from "./users.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "5" }, seconds: { type: "string", default: "2" } },
});
const pace = { rounds: Number(values.rounds), seconds: Number(values.seconds) };
const chosen = new RegExp(positionals[0] ?? "", "i");

const puts = (clients: number, bytes: number, reconnect?: boolean) => (port: number) =>
  many(clients, () => new Agent(port, bytes, reconnect).as((agent) => agent.put()));

const WORKLOADS: Record<string, (port: number) => Promise<User[]>> = {
  "put, 1 client": puts(1, 1024),
  "put, 64 clients": puts(64, 1024),
  "put, 256 clients": puts(256, 1024),
  "put, 64 clients, a new connection each time": puts(64, 1024, true),
  "put of 64 KiB, 16 clients": puts(16, 65_536),
  "get, 64 clients": (port) =>
    many(64, async () => (await new Agent(port, 1024).fill()).as((agent) => agent.get())),
};

async function idlePercent(pid: number | undefined): Promise<number> {
  const runningNs = () => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]);
  await sleep(3000);
  const before = runningNs();
  await sleep(20_000);
  return (runningNs() - before) / 2e8;
}

const [kafka, redis, postgres] = await Promise.all([startKafka(), startRedis(), startPostgres()]);
try {
  const ours = await startServer(["--kafka", kafka.address, "--redis", redis.url]);
  const peerPort = await freePort();
  const peerScript = fileURLToPath(new URL("peers/postgres.ts", import.meta.url));
  await new Process(process.execPath, ["--import", "tsx", peerScript, postgres.url, String(peerPort)]).says(
    /ready/,
  );

  console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, ${postgres.version}\n`);
  // A new broker is slow until its JIT has seen each kind of request many times.
  for (const name of ["put, 1 client", "put, 64 clients", "get, 64 clients"])
    await drive(await WORKLOADS[name](ours.port), 7);

  console.log("| work | Statekeel | PostgreSQL | ratio |\n|---|---|---|---|");
  const cell = ({ perSecond, p50Ms }: Sample) =>
    `${Math.round(perSecond).toLocaleString("en")}/s, p50 ${p50Ms.toFixed(2)} ms`;
  for (const [name, users] of Object.entries(WORKLOADS).filter(([name]) => chosen.test(name))) {
    const { we, they } = await compare({ we: await users(ours.port), they: await users(peerPort) }, pace);
    console.log(`| ${name} | ${cell(we)} | ${cell(they)} | ${(we.perSecond / they.perSecond).toFixed(2)}x |`);
  }
  if (chosen.test("idle") && process.platform === "linux") {
    console.log(`\nIdle, the server uses ${(await idlePercent(ours.process.child.pid)).toFixed(2)}% of a core.`);
  }
} finally {
  await Promise.all([kafka.stop(), redis.stop(), postgres.stop()]);
}
process.exit(0);
