// `npm run bench [-- PATTERN] [--rounds N] [--seconds N] [--chart FILE]`: Statekeel beside its peers, in one run.

import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import type { Server } from "../test/servers/statekeel.ts";
import { AUDIT_STUDIES } from "./audit.ts";
import type { Bar } from "./chart.ts";
import { chartOf } from "./chart.ts";
import { CONVERSATION_STUDIES } from "./conversations.ts";
import type { Sample } from "./measure.ts";
import { compare, drive, paceAndArguments } from "./measure.ts";
import { racesOn } from "./races.ts";
import { startRig } from "./rig.ts";
import { SCALE_STUDIES } from "./scale.ts";
import { STUDIES } from "./studies.ts";

const { pace, positionals, chart } = paceAndArguments();
const chosen = <T>(all: Record<string, T>) =>
  Object.entries(all).filter(([name]) => new RegExp(positionals[0] ?? "", "i").test(name));
const rate = ({ perSecond }: Sample) => `${Math.round(perSecond).toLocaleString("en")}/s`;

const rig = await startRig();
try {
  console.log(
    `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, ${rig.versions.join(", ")}\n`,
  );
  const ours = await rig.newStore();
  const extra: Server[] = [];
  const races = racesOn(rig, ours, extra);
  // A new broker, like a new Node process, is slow until its JIT has seen each kind of request many times.
  for (const name of chosen(races).length > 0 ? ["put, 1 client", "put, 64 clients", "get, 64 clients"] : []) {
    for (const [contestant, users] of Object.entries(await races[name]()))
      await drive(users, contestant === "Statekeel" ? 6 : 1.5);
  }

  console.log("| work | Statekeel | p50 | beside |\n|---|---|---|---|");
  const bars: Bar[] = [];
  for (const [name, race] of chosen(races)) {
    const { Statekeel: we, ...others } = await compare(await race(), pace);
    const ratios = Object.entries(others).map(
      ([peer, they]) => `**${(we.perSecond / they.perSecond).toFixed(2)}x** ${peer} (${rate(they)})`,
    );
    console.log(`| ${name} | ${rate(we)} | ${we.p50Ms.toFixed(2)} ms | ${ratios.join(", ")} |`);
    const peers = Object.entries(others).filter(([peer]) => peer !== "our HTTP");
    const [fastest] = peers.sort(([, a], [, b]) => b.perSecond - a.perSecond);
    if (fastest) bars.push({ label: `${name} (${fastest[0]})`, ratio: we.perSecond / fastest[1].perSecond });
    await Promise.all(extra.splice(0).map((server) => server.stop()));
  }
  await ours.stop();
  if (chart) writeFileSync(chart, chartOf(bars));

  console.log("\n| study | result |\n|---|---|");
  for (const [name, study] of chosen({ ...STUDIES, ...SCALE_STUDIES, ...AUDIT_STUDIES, ...CONVERSATION_STUDIES }))
    console.log(`| ${name} | ${await study(rig, pace)} |`);
} catch (error) {
  // Now, because stopping the servers fails their clients too.
  console.error(error);
  process.exitCode = 1;
} finally {
  await rig.stop();
}
process.exit();
