import { measurePartition, type Storage } from "@statekeel/projection";
import type { Output } from "@statekeel/schemas";
import { assigneeAmong, type Member, type Role } from "./member.ts";

export async function statusOf(stored: Storage, members: readonly Member[]): Promise<Output<"store.status">> {
  const format = Math.max(...members.map((member) => (member.serving ? member.format : 0)));
  const serving = members.filter((member) => member.serving && member.format === format);
  const partitions = stored.log.partitions.map(async (partition) => {
    const assignee = (role: Role): string | null =>
      assigneeAmong(
        serving,
        role,
        partition.id.index,
        members.some((member) => member.format < format),
      )?.address ?? null;
    return {
      partition: partition.id.name,
      writer: assignee("writer"),
      projector: assignee("projector"),
      ...(await measurePartition(stored, partition)),
    };
  });
  // Field by field, because a member also holds its link key.
  const shown = members.map((member) => ({
    id: member.id,
    address: member.address,
    roles: member.withdrawn ? [] : member.roles,
    format: BigInt(member.format),
    serving: serving.includes(member),
  }));
  return { store: stored.identity.store, members: shown, partitions: await Promise.all(partitions) };
}
