import type { Partition } from "@statekeel/log";
import { parseWatermark } from "@statekeel/views";
import type { Storage } from "./storage.ts";

/** What a back end does not answer is null, so that one partition without a leader hides no other. */
export async function measurePartition(
  { identity, views }: Storage,
  partition: Partition,
): Promise<Record<"end" | "lag" | "log_bytes" | "view_bytes", bigint | null>> {
  const view = views.view(partition.id);
  const orNull = (asking: Promise<number | null>): Promise<bigint | null> =>
    asking.then((value) => (value === null ? null : BigInt(value))).catch(() => null);
  // In this order, so that the lag is never negative.
  const offset = await orNull(
    view.get([]).then(({ watermark }) => parseWatermark(watermark, identity.store)?.offset ?? 0),
  );
  const [end, log_bytes, view_bytes] = await Promise.all([
    orNull(partition.end()),
    orNull(partition.bytes()),
    orNull(view.bytes()),
  ]);
  return { end, lag: end === null || offset === null ? null : end - offset, log_bytes, view_bytes };
}
