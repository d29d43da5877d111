import { isDeepStrictEqual } from "node:util";
import { mirrored, parseCheckpointKey } from "./first-layout.ts";
import { isHeadKey, segment, threadKey } from "./keys.ts";
import type { Found } from "./layout.ts";
import type { Threads } from "./threads.ts";

export interface Search {
  thread?: string;
  ns?: string;
  id?: string;
  before?: string;
}

/** A checkpoint that matches, unless it has been purged. */
export interface Match {
  /** Its id, mirrored, so that the newest sorts first. */
  sortKey: string;
  load(): Promise<Found | undefined>;
}

/** How many heads are read at once, and then let go, to learn their checkpoints' ids. */
const HEADS_AT_ONCE = 16;

async function* inOneNamespace(
  threads: Threads,
  thread: string,
  ns: string,
  { id, before }: Search,
): AsyncGenerator<Match> {
  const address = { thread, ns };
  const namespace = await threads.open(address);
  if (id !== undefined) {
    if (before === undefined || id < before) yield { sortKey: mirrored(id), load: () => namespace.find(id) };
    return;
  }
  const listed = new Set<string>();
  for await (const found of namespace.ids(before)) {
    listed.add(mirrored(found));
    yield { sortKey: mirrored(found), load: () => namespace.find(found) };
  }
  const after = before === undefined ? "" : mirrored(before);
  for await (const { key } of threads.client.state.list.all({
    prefix: threads.firstLayout.checkpointsOf(address),
  })) {
    const sortKey = parseCheckpointKey(threads.prefix, key)?.sortKey ?? "";
    if (sortKey > after && !listed.has(sortKey))
      yield { sortKey, load: () => threads.inFirstLayout(key, namespace) };
  }
}

async function inHead(threads: Threads, key: string, { ns, id, before }: Search): Promise<Match[]> {
  const namespace = await threads.openKey(key);
  if (!namespace || namespace.address.ns !== (ns ?? namespace.address.ns)) return [];
  const { address } = namespace;
  const matches: Match[] = [];
  for await (const found of namespace.ids())
    if (found === (id ?? found) && (before === undefined || found < before))
      matches.push({ sortKey: mirrored(found), load: async () => (await threads.open(address)).find(found) });
  return matches;
}

/** Across namespaces or threads, only the ids give an order. */
async function everywhere(threads: Threads, search: Search): Promise<Match[]> {
  const { client, prefix } = threads;
  const { thread, ns, id, before } = search;
  const heads: string[] = [];
  const matches: Match[] = [];
  const after = before === undefined ? "" : mirrored(before);
  for await (const { key } of client.state.list.all({
    prefix: thread === undefined ? `${prefix}/@` : `${threadKey(prefix, thread)}/`,
  })) {
    if (isHeadKey(prefix, key)) heads.push(key);
    const parts = parseCheckpointKey(prefix, key);
    if (!parts || parts.sortKey <= after || (ns !== undefined && parts.ns !== segment(ns))) continue;
    if (id === undefined || parts.sortKey === mirrored(id))
      matches.push({ sortKey: parts.sortKey, load: () => threads.inFirstLayout(key) });
  }
  for (let at = 0; at < heads.length; at += HEADS_AT_ONCE)
    for (const some of await Promise.all(
      heads.slice(at, at + HEADS_AT_ONCE).map((key) => inHead(threads, key, search)),
    ))
      for (const match of some) matches.push(match);
  return matches.sort((a, b) => Number(a.sortKey > b.sortKey) - Number(a.sortKey < b.sortKey));
}

/** The checkpoints that match, newest first. */
export async function* findCheckpoints(threads: Threads, search: Search): AsyncGenerator<Match> {
  const { thread, ns } = search;
  yield* thread !== undefined && ns !== undefined
    ? inOneNamespace(threads, thread, ns, search)
    : await everywhere(threads, search);
}

const isPlain = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Whether `value` has all that `filter` has, at any depth. */
export function contains(value: unknown, filter: unknown): boolean {
  if (Array.isArray(filter)) {
    return Array.isArray(value) && filter.every((wanted) => value.some((item) => contains(item, wanted)));
  }
  if (!isPlain(filter)) return isDeepStrictEqual(value, filter);
  return (
    isPlain(value) &&
    Object.entries(filter).every(([name, wanted]) => wanted === undefined || contains(value[name], wanted))
  );
}
