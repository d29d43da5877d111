import { createHash } from "node:crypto";
import type { History, Told } from "../history.ts";

/** Gives the function that finds which of the names a victim's digest stands for, if any. */
function decoder(names: string[]): (salt: string, digest: string) => string | undefined {
  const bySalt = new Map<string, Map<string, string>>();
  const digestOf = (text: string) => createHash("sha256").update(text).digest("base64url").slice(0, 22);
  return (salt, digest) => {
    if (!bySalt.has(salt)) bySalt.set(salt, new Map(names.map((name) => [digestOf(salt + name), name])));
    return bySalt.get(salt).get(digest);
  };
}

/** What a watcher holds that copies each change, and drops what it is told was purged. */
function mirrorOf(told: Told[], names: string[]): string[] {
  const nameOf = decoder(names);
  const keys = new Map<string, number>();
  const copies = new Set<string>();
  for (const { type, name, seq, salt, victims = [] } of told) {
    if (type === "put") keys.set(name, seq);
    if (type === "delete") keys.delete(name);
    if (type === "task") copies.add(`task ${name}`);
    if (type === "event" || type === "call") copies.add(`${type}s ${name} ${seq}`);
    for (const victim of victims) {
      const purged = nameOf(salt, victim.digest);
      if (victim.type === "key" && victim.all) keys.delete(purged);
      for (const taken of victim.seqs ?? []) copies.delete(`${victim.type} ${purged} ${taken}`);
      if (victim.type !== "task") continue;
      for (const copy of copies)
        if (copy === `task ${purged}` || copy.startsWith(`events ${purged} `)) copies.delete(copy);
    }
  }
  return [...[...keys].map(([key, seq]) => `key ${key} ${seq}`), ...copies];
}

export function aScopedMirrorEqualsTheStore({ toldTenant = [], tenantNames = [], live }: History): string[] {
  const [held, stored] = [new Set(mirrorOf(toldTenant, tenantNames)), new Set(live.tenant)];
  return [
    ...[...held].filter((copy) => !stored.has(copy)).map((copy) => `the watcher was never told that ${copy} went`),
    ...[...stored].filter((copy) => !held.has(copy)).map((copy) => `the watcher lacks ${copy}`),
  ];
}

export function aScopedTokenStaysInItsScope(history: History): string[] {
  const { toldTenant = [], tenantNames = [], trespasses = [], rebuilt } = history;
  const [own, nameOf] = [new Set(tenantNames), decoder(tenantNames)];
  const isOwn = ({ type, name, salt, victims = [] }: Told) =>
    type === "purge" ? victims.length > 0 && victims.every(({ digest }) => nameOf(salt, digest)) : own.has(name);
  return [
    ...trespasses.flatMap(({ name, got }) => got.map((what) => `${name} gave the tenant ${what}`)),
    ...(rebuilt.intrusions ?? []).map((what) => `the tenant stored ${what}`),
    ...toldTenant.filter((told) => !isOwn(told)).map((told) => `the tenant was told of ${JSON.stringify(told)}`),
  ];
}
