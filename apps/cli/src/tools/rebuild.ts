import { formatCount } from "@statekeel/base";
import { rebuildViews } from "@statekeel/projection";
import type { OpenStorage } from "@statekeel/server/storage";
import { Progress } from "../terminal.ts";

export async function rebuild(storage: OpenStorage): Promise<number> {
  const progress = new Progress();
  const start = performance.now();
  const total = await rebuildViews(storage, (...step) => progress.show(...step)).finally(() => progress.clear());
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  console.log(`Rebuilt ${storage.log.partitions.length} views from ${formatCount(total)} offsets in ${seconds} s.`);
  return 0;
}
