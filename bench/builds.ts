// `npm run bench:builds -- OTHER/dist/statekeel.js [PATTERN]`: this build beside another, on each row of the benchmark.

import { BIN, type Server, startServer } from "../test/servers/statekeel.ts";
import { compare, cpuTicks, drive, paceAndArguments } from "./measure.ts";
import { racesOn } from "./races.ts";
import { startRig } from "./rig.ts";

const { pace, positionals } = paceAndArguments();
const [other, pattern = ""] = positionals;
if (!other) throw new Error("Name the other build's statekeel.js.");

const rig = await startRig();
const servers = await Promise.all([BIN, other].map((bin) => startServer(rig.newPlace(), {}, bin)));
const extra: Server[] = [];
try {
  const builds = servers.map((server) => racesOn(rig, server, extra));
  const usersOf = async (name: string) => {
    const contestants = [await builds[0][name](), await builds[1][name]()];
    for (const { Statekeel: _, ...peers } of contestants)
      for (const user of Object.values(peers).flat()) user.close?.();
    return contestants.map(({ Statekeel }) => Statekeel);
  };
  for (const name of ["put, 1 client", "put, 64 clients", "get, 64 clients"])
    for (const users of await usersOf(name)) await drive(users, 3);

  console.log("| work | this build | the other | ratio | its CPU for each operation |\n|---|---|---|---|---|");
  for (const name of Object.keys(builds[0]).filter((row) => new RegExp(pattern, "i").test(row))) {
    const steps = [0, 0];
    const [here, there] = (await usersOf(name)).map((users, at) =>
      users.map((user) => ({ ...user, step: () => user.step().then(() => steps[at]++) })),
    );
    const before = servers.map(({ process }) => cpuTicks(process));
    const [ours, theirs] = Object.values(await compare({ here, there }, pace)).map(({ perSecond }) => perSecond);
    const cpu = servers.map(({ process }, at) => (cpuTicks(process) - before[at]) / steps[at]);
    // A row that starts servers of its own does not load these two.
    const cost = extra.length > 0 ? "" : `${(cpu[0] / cpu[1]).toFixed(2)}x`;
    console.log(
      `| ${name} | ${Math.round(ours)}/s | ${Math.round(theirs)}/s | ${(ours / theirs).toFixed(2)} | ${cost} |`,
    );
    await Promise.all(extra.splice(0).map((server) => server.stop()));
  }
} finally {
  await Promise.all([...servers, ...extra].map((server) => server.stop()));
  await rig.stop();
}
process.exit();
