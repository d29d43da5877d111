import type { Cluster } from "./cluster.ts";
import type { Process } from "./process.ts";

const SERVICES = ["log", "views", "writers"] as const;

/** Long enough, now and then, to outlast a link's timeout. */
const outageMs = ({ world }: Cluster) => world.upTo(world.random.oneIn(12) ? 9000 : 1000);

function reassign(cluster: Cluster, among = cluster.processes): void {
  cluster.announce(cluster.newAssignment(among), () => cluster.world.upTo(500));
}

/** The others take over, or else wait for the process to come back. */
function perhapsTakeOver(cluster: Cluster, from: Process): void {
  const others = cluster.processes.filter((process) => process !== from);
  if (!cluster.world.random.oneIn(3)) reassign(cluster, others);
}

/** Each strikes at once. `process` is one that was picked at random. */
const FAULTS: Record<string, (cluster: Cluster, process: Process) => void> = {
  crashes(cluster, process) {
    cluster.replace(process);
    reassign(cluster);
  },
  pauses(cluster, process) {
    process.pausedUntil = Math.max(process.pausedUntil, cluster.world.scheduler.now + outageMs(cluster));
    cluster.network.clearAt = Math.max(cluster.network.clearAt, process.pausedUntil);
    perhapsTakeOver(cluster, process);
  },
  cuts(cluster, process) {
    const ms = outageMs(cluster);
    for (const service of SERVICES) if (cluster.world.random.oneIn(2)) cluster.network.cut(process, service, ms);
    perhapsTakeOver(cluster, process);
  },
  reassignments: (cluster) => reassign(cluster),
  /** One process believes that it has every partition, and nobody else hears of it. */
  disagreements(cluster, process) {
    cluster.announce(cluster.newAssignment([process]), () => 0, [process]);
  },
  wipes({ views }) {
    for (const view of views) view.wipe();
  },
  rollbacks({ world, network, views }) {
    const [restores, ms] = [views.map((view) => view.snapshot()), world.upTo(1000)];
    network.clearAt = Math.max(network.clearAt, world.scheduler.now + ms);
    world.scheduler.after(ms, () => {
      world.note?.("fault", `the views go back by ${ms} ms`);
      for (const restore of restores) restore();
    });
  },
  "partial compactions"({ world, partitions }) {
    for (const partition of partitions) partition.compact(() => world.random.oneIn(2));
  },
};

/**
 * Strikes about every `everyMs`, until the returned function is called. That resolves when the processes agree again,
 * and all that was held up has arrived. Each schedule leaves some faults out, because one can hide another.
 */
export function startFaults(cluster: Cluster, everyMs: number): () => Promise<void> {
  const { world, network } = cluster;
  const { random, scheduler } = world;
  for (const service of SERVICES) network.odds[service] = random.pick([0, 6, 15, 50]);
  const names = Object.keys(FAULTS).filter((name) => name === "reassignments" || !random.oneIn(3));
  let left = 12;
  const strike = () => {
    const [name, process] = [random.pick(names), random.pick(cluster.processes)];
    world.note?.("fault", `${name} (${process.name})`);
    world.count(name);
    FAULTS[name](cluster, process);
    // Past the last fault, reassignments go on, so that no disagreement lasts for ever.
    if (--left === 0) names.splice(0, names.length, "reassignments");
    timer = scheduler.after(random.between(1, (left > 0 ? 2 : 10) * everyMs), strike);
  };
  let timer = scheduler.after(random.between(1, everyMs), strike);

  return async () => {
    scheduler.cancel(timer);
    network.odds = {};
    while (scheduler.now <= network.clearAt) await scheduler.sleep(network.clearAt - scheduler.now + 1);
    world.note?.("fault", "no more");
    cluster.announce(cluster.newAssignment(), () => 0);
  };
}
