import { ownerAmong, parseStamp, type Role } from "@statekeel/views";
import type { Storage } from "../storage.ts";
import { formatBytes, formatCount, formatTable, printable } from "../terminal.ts";

export async function status({ identity, log, views }: Storage, json: boolean): Promise<number> {
  const leases = (await views.board?.post(undefined, 0)) ?? [];
  const members = leases.filter(({ remainingMs }) => remainingMs > 0).map(({ member }) => member);
  const partitions = await Promise.all(
    log.partitions.map(async (partition) => {
      const { shard } = partition;
      const view = views.view(shard);
      const owner = (role: Role): string | null => ownerAmong(members, role, shard.index)?.address ?? null;
      const position = parseStamp((await view.get([])).stamp, identity.store)?.position ?? 0;
      // One partition without a leader should not hide the others.
      const end = await partition.end().catch(() => null);
      return {
        partition: shard.name,
        writer: owner("writer"),
        projector: owner("projector"),
        end,
        lag: end === null ? null : end - position,
        log_bytes: await partition.bytes().catch(() => null),
        view_bytes: await view.bytes().catch(() => null),
      };
    }),
  );

  if (json) {
    console.log(JSON.stringify({ store: identity.store, members, partitions }));
    return 0;
  }
  const count = (value: number | null): string => (value === null ? "-" : formatCount(value));
  const rows = partitions.map(({ partition, writer, projector, end, lag, log_bytes, view_bytes }) => [
    partition,
    printable(writer ?? "none"),
    printable(projector ?? "none"),
    count(end),
    count(lag),
    formatBytes(log_bytes),
    formatBytes(view_bytes),
  ]);
  console.log(`Store ${identity.store}, in ${log.location}\n`);
  console.log(formatTable(["partition", "writer", "projector", "end", "lag", "log", "view"], rows));
  const processes = members.map(({ address, roles }) => [
    printable(address),
    printable(roles.join(", ") || "standing aside"),
  ]);
  if (processes.length > 0) console.log(`\n${formatTable(["process", "roles"], processes)}`);
  return 0;
}
