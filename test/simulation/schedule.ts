import { judge } from "../faults/checkers.ts";
import { formOf } from "../support/layers.ts";
import { enter } from "./ambient.ts";
import { Cluster } from "./cluster.ts";
import { startFaults } from "./faults.ts";
import { FinalLog, stillInTheLog } from "./final-log.ts";
import { ERASE_WITHIN_MS } from "./process.ts";
import { differencesFromRebuilt } from "./rebuild.ts";
import { Workload } from "./workload.ts";
import { World } from "./world.ts";

/** For a write whose caller has hung up to land, or be dropped. */
const SETTLE_MS = 1000;

async function play(cluster: Cluster): Promise<Record<string, string[]>> {
  const { world, partitions } = cluster;
  // A sweep waits many seconds after a purge, so only a slow schedule has faults during one.
  const slow = world.random.oneIn(6);
  const workload = new Workload(cluster);
  const stopFaults = startFaults(cluster, slow ? 1500 : world.random.pick([30, 100, 300]));
  await workload.run(slow ? 8000 : 100);
  await stopFaults();
  await workload.write();
  await world.scheduler.sleep(SETTLE_MS);
  const { contents, ...notes } = await workload.finish();

  const unerased = () => (slow ? stillInTheLog(partitions, notes.purgings) : []);
  await world.until(() => unerased().length === 0, 2 * ERASE_WITHIN_MS);
  const [checkFailure] = await differencesFromRebuilt(cluster);
  const log = new FinalLog(partitions);
  world.count("void appends", log.voidAppends);
  world.count("takeovers", log.takeovers);
  world.count("operations", notes.operations.length);
  world.count("repeats", notes.repeats.length);
  world.count("patches", notes.patchings.filter(({ note, outcome }) => note && outcome === "ok").length);
  for (const form of log.valid.flatMap((record) => formOf(record) ?? [])) world.count(form, 1);
  world.count("races", notes.races.length);
  world.count("purges", notes.purgings.filter(({ purge }) => purge === "ok").length);
  const stored = { ...contents, ...log.contents() };
  return {
    ...judge({ ...notes, live: stored, rebuilt: stored, checkFailure }),
    noCommandIsStoredTwice: log.commandsStoredTwice(),
    whatWasPurgedLeavesTheLog: unerased(),
  };
}

/** Runs the schedule that a seed stands for. The verdict has what each checker found wrong, so it should be empty. */
export async function simulate(seed: number, tracing = false) {
  const world = new World(seed, tracing);
  enter(world);
  const onRejection = (error) => world.surprises.push(`a process would have ended: ${error?.stack}`);
  process.on("unhandledRejection", onRejection);
  const cluster = new Cluster(world);
  const found = await world.scheduler
    .run(play(cluster))
    .catch((error) => ({ progressOnceFaultsStop: [error.stack] }));
  // Node reports unhandled rejections only between turns of its loop.
  await new Promise(setImmediate);
  process.off("unhandledRejection", onRejection);

  const verdicts = Object.entries({ ...found, surprises: world.surprises.slice(0, 5) });
  return {
    verdict: Object.fromEntries(verdicts.filter(([, faults]) => faults.length > 0)),
    met: world.met,
    trace: world.trace,
    log: cluster.partitions.map(({ appends }) => appends.flatMap(({ entries }) => entries)),
  };
}
