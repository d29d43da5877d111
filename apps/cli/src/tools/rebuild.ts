import { rebuildViews } from "@statekeel/projector";
import type { Storage } from "../storage.ts";
import { formatCount, Progress } from "../terminal.ts";

export async function rebuild(storage: Storage): Promise<number> {
  const progress = new Progress();
  const start = performance.now();
  const total = await rebuildViews(storage, (...step) => progress.show(...step)).finally(() => progress.clear());
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  console.log(`Rebuilt ${storage.log.partitions.length} views from ${formatCount(total)} offsets in ${seconds} s.`);
  return 0;
}
