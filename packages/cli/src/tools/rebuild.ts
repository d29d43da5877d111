import { rebuildView } from "@statekeel/projector";
import type { Storage } from "../storage.ts";
import { formatCount, Progress } from "../terminal.ts";

export async function rebuild({ identity, log, views }: Storage): Promise<number> {
  const ends = await Promise.all(log.partitions.map((partition) => partition.end()));
  const total = ends.reduce((sum, end) => sum + end, 0);
  const progress = new Progress();
  const start = performance.now();
  let done = 0;
  // One at a time, so that Redis needs room for only one more view.
  for (const [index, partition] of log.partitions.entries()) {
    const show = (position: number): void => progress.show(partition.shard.name, done + position, total);
    await rebuildView(partition, views, identity.store, show).finally(() => progress.clear());
    done += ends[index] as number;
  }
  // The old views may have held what a fault left in them.
  for (const { shard } of log.partitions.slice(0, 1)) await views.view(shard).clean();
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  console.log(`Rebuilt ${log.partitions.length} views from ${formatCount(total)} offsets in ${seconds} s.`);
  return 0;
}
