import { ViewUpdater } from "@statekeel/projection";
import type { View } from "@statekeel/views";
import type { Cluster } from "./cluster.ts";
import { MemoryView } from "./views.ts";

const CATCH_UP_MS = 5000;

async function linesOf(view: View): Promise<Set<string>> {
  const [entries] = (await view.scan([{ prefix: "", limit: Number.POSITIVE_INFINITY }])).values;
  const lines = new Set(entries.map((entry) => `index entry ${entry}`));
  for await (const rows of view.rows())
    for (const [key, row] of rows) lines.add(`row ${key} ${row.toString("hex")}`);
  return lines;
}

/** Stops the writers, and compares each live view, byte for byte, with a fresh fold of what compaction has left. */
export async function differencesFromRebuilt(cluster: Cluster): Promise<string[]> {
  const { world, partitions, views, processes, identity } = cluster;
  cluster.announce({ ...processes[0].membership.assignment, writer: [] }, () => 0);
  await world.scheduler.sleep(10);
  const differences = [];
  for (const [index, partition] of partitions.entries()) {
    const { name } = partition.id;
    const live = views[index].view;
    const offset = async () => Number((await live.get([])).watermark.split(" ")[1] ?? 0);
    if (!(await world.until(async () => (await offset()) === partition.end, CATCH_UP_MS))) {
      differences.push(`the view of ${name} stays at offset ${await offset()} of ${partition.end}`);
      continue;
    }
    const fresh = new MemoryView(partition.id, world).view;
    const updater = await ViewUpdater.open(fresh, identity.store, world.runtimeOf());
    await updater.foldUpTo(partition, partition.end, () => {});
    const [have, want] = [await linesOf(live), await linesOf(fresh)];
    for (const line of have) if (!want.has(line)) differences.push(`only the live view of ${name} has the ${line}`);
    for (const line of want) if (!have.has(line)) differences.push(`the live view of ${name} lacks the ${line}`);
  }
  return differences;
}
