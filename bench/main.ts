// `npm run bench [-- PATTERN] [--rounds N] [--seconds N]`: Statekeel beside PostgreSQL, in one run.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { Gateway } from "./gateway.ts";
import { compare, drive, type Sample, type User } from "./measure.ts";
import { startRig } from "./rig.ts";
import { STUDIES } from "./studies.ts";
import { Agent, many } from "./users.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "5" }, seconds: { type: "string", default: "2" } },
});
const pace = { rounds: Number(values.rounds), seconds: Number(values.seconds) };
const chosen = <T>(all: Record<string, T>) =>
  Object.entries(all).filter(([name]) => new RegExp(positionals[0] ?? "", "i").test(name));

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
  "task put, 64 clients": (port) => many(64, () => new Gateway(port).as("tasks")),
  "event append, 64 clients": (port) => many(64, () => new Gateway(port).as("events")),
  "call append, 64 clients": (port) => many(64, () => new Gateway(port).as("calls")),
};

const rig = await startRig();
try {
  console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, ${rig.postgres.version}\n`);
  const ours = await rig.newStore();
  // A new broker is slow until its JIT has seen each kind of request many times.
  for (const name of ["put, 1 client", "put, 64 clients", "get, 64 clients"])
    await drive(await WORKLOADS[name](ours.port), 7);

  console.log("| work | Statekeel | PostgreSQL | ratio |\n|---|---|---|---|");
  const cell = ({ perSecond, p50Ms }: Sample) =>
    `${Math.round(perSecond).toLocaleString("en")}/s, p50 ${p50Ms.toFixed(2)} ms`;
  for (const [name, users] of chosen(WORKLOADS)) {
    const { we, they } = await compare({ we: await users(ours.port), they: await users(rig.peerPort) }, pace);
    console.log(`| ${name} | ${cell(we)} | ${cell(they)} | ${(we.perSecond / they.perSecond).toFixed(2)}x |`);
  }
  await ours.stop();

  console.log("\n| study | result |\n|---|---|");
  for (const [name, study] of chosen(STUDIES)) console.log(`| ${name} | ${await study(rig)} |`);
} finally {
  await rig.stop();
}
process.exit(0);
