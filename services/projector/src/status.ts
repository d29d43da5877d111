import type { Partition } from "@statekeel/log";
import type { Output } from "@statekeel/schemas";
import type { Member, Role } from "@statekeel/views";
import { ownerAmong, parseStamp } from "@statekeel/views";
import type { Backends } from "./projector.ts";

type Stored = Pick<Backends, "identity" | "log" | "views">;

/** What a back end does not answer is null, so that one partition without a leader hides no other. */
export async function measurePartition(
  { identity, views }: Stored,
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

export async function statusOf(stored: Stored, members: readonly Member[]): Promise<Output<"store.status">> {
  const partitions = stored.log.partitions.map(async (partition) => {
    const owner = (role: Role): string | null => ownerAmong(members, role, partition.shard.index)?.address ?? null;
    return {
      partition: partition.shard.name,
      writer: owner("writer"),
      projector: owner("projector"),
      ...(await measurePartition(stored, partition)),
    };
  });
  // Field by field, because a member also holds its link key.
  const shown = members.map(({ id, address, roles }) => ({ id, address, roles }));
  return { store: stored.identity.store, members: shown, partitions: await Promise.all(partitions) };
}
