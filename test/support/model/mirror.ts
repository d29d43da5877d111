import { createHash } from "node:crypto";
import { nameOf } from "./journal.ts";

export const digestIn = ({ salt }, name: string) =>
  createHash("sha256")
    .update(salt + name)
    .digest("base64url")
    .slice(0, 22);

const seqOf = (change) => (change.event ?? change.call)?.seq;

function takes(victim, copy): boolean {
  if (victim.type === "key") return victim.all;
  return victim.type === "task" || victim.seqs.includes(seqOf(copy));
}

/** What a watcher holds if it keeps the latest copy of each record, and drops what it is told to. */
export function mirrorOf(changes): Record<string, unknown> {
  const copies = new Map();
  for (const change of changes) {
    if (change.type !== "purge") copies.set(`${nameOf(change)} ${seqOf(change) ?? "itself"}`, change);
    for (const victim of change.victims ?? [])
      for (const [place, copy] of copies)
        if (victim.digest === digestIn(change, nameOf(copy)) && takes(victim, copy)) copies.delete(place);
  }
  return Object.fromEntries(copies);
}
