import type { Partition } from "@statekeel/log";
import type { Views } from "@statekeel/views";
import type { Storage } from "./storage.ts";
import { ViewUpdater } from "./view-updater.ts";

/** Close enough to the end that the live projector makes up the rest in one step. */
const CLOSE_RECORDS = 1000;

/**
 * Builds a partition's view afresh. Where there is room for a shadow, the live view serves until the
 * new one takes its place; its projector then finds another watermark, and carries on from that.
 */
async function rebuildView(
  partition: Partition,
  views: Views,
  storeId: string,
  onProgress: (offset: number) => void,
): Promise<void> {
  const shadow = views.shadow?.(partition.id);
  const view = shadow ?? views.view(partition.id);
  if (!shadow) await view.clear((await view.get([])).watermark);
  const updater = await ViewUpdater.open(view, storeId);
  for (let behind = Number.POSITIVE_INFINITY; behind > CLOSE_RECORDS || !updater.settled; ) {
    const end = await partition.end();
    behind = end - updater.offset;
    await updater.foldUpTo(partition, end, onProgress);
  }
  if (shadow && !(await shadow.promote(updater.watermarkText)))
    throw new Error(`the new view of ${partition.id.name} was lost before the switch`);
}

/** Rebuilds one view at a time, so that Redis needs room for only one more. Returns how many offsets that took. */
export async function rebuildViews(
  { identity, log, views }: Storage,
  onProgress: (partition: string, done: number, total: number) => void,
): Promise<number> {
  const ends = await Promise.all(log.partitions.map((partition) => partition.end()));
  const total = ends.reduce((sum, end) => sum + end, 0);
  let done = 0;
  for (const [index, partition] of log.partitions.entries()) {
    await rebuildView(partition, views, identity.store, (at) => onProgress(partition.id.name, done + at, total));
    done += ends[index] as number;
  }
  // The old views may have kept what a fault left in them.
  await views.clean();
  return total;
}
