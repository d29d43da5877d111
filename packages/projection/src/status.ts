import type { Partition } from "@statekeel/log";
import { parseStamp } from "@statekeel/views";
import type { Storage } from "./storage.ts";

/** What a back end does not answer is null, so that one partition without a leader hides no other. */
export async function measurePartition(
  { identity, views }: Storage,
  partition: Partition,
): Promise<Record<"end" | "lag" | "log_bytes" | "view_bytes", bigint | null>> {
  const view = views.view(partition.shard);
  const orNull = (asking: Promise<number | null>): Promise<bigint | null> =>
    asking.then((value) => (value === null ? null : BigInt(value))).catch(() => null);
  // In this order, so that the lag is never negative.
  const position = await orNull(view.get([]).then(({ stamp }) => parseStamp(stamp, identity.store)?.position ?? 0));
  const [end, log_bytes, view_bytes] = await Promise.all([
    orNull(partition.end()),
    orNull(partition.bytes()),
    orNull(view.bytes()),
  ]);
  return { end, lag: end === null || position === null ? null : end - position, log_bytes, view_bytes };
}
