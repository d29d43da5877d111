import { formatCount } from "@statekeel/base";
import { statusOf } from "@statekeel/cluster";
import { serialize } from "@statekeel/schemas";
import type { OpenStorage } from "@statekeel/server/storage";
import { formatBytes, formatTable, printable } from "../terminal.ts";

export async function status(storage: OpenStorage, json: boolean): Promise<number> {
  const { identity, log, registry } = storage;
  const heartbeats = (await registry?.post(undefined, 0)) ?? [];
  const living = heartbeats.filter(({ remainingMs }) => remainingMs > 0).map(({ member }) => member);
  const { members, partitions } = await statusOf(storage, living);
  if (json) {
    console.log(String(serialize({ store: identity.store, members, partitions })));
    return 0;
  }
  const count = (value: bigint | null): string => (value === null ? "-" : formatCount(value));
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
  const processes = members.map(({ address, roles, format, serving }) => [
    printable(address),
    printable(roles.join(", ") || "standing aside"),
    serving ? String(format) : `${format}, not serving`,
  ]);
  if (processes.length > 0) console.log(`\n${formatTable(["process", "roles", "format"], processes)}`);
  return 0;
}
