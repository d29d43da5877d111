import { isDeepStrictEqual } from "node:util";
import type { Statekeel } from "../statekeel.ts";
import { Keys, mirrored, parseCheckpointKey, segment } from "./keys.ts";

export interface Search {
  thread?: string;
  ns?: string;
  id?: string;
  before?: string;
}

/** The keys of the checkpoints that match, newest first. */
export async function* findCheckpoints(client: Statekeel, root: string, search: Search): AsyncGenerator<string> {
  const { thread, ns, id, before } = search;
  const keys = thread === undefined ? undefined : new Keys(root, thread, ns ?? "");
  const inOrder = keys && ns !== undefined;
  const prefix = inOrder ? keys.checkpoints + (id ? mirrored(id) : "") : (keys?.everyNamespace ?? `${root}/@`);
  const wantedNs = ns === undefined ? undefined : segment(ns);
  const wantedSortKey = id && mirrored(id);
  const after = before ? mirrored(before) : "";
  const found: { key: string; sortKey: string }[] = [];
  for await (const { key } of client.state.list.all({ prefix })) {
    const parts = parseCheckpointKey(root, key);
    if (!parts || parts.sortKey <= after) continue;
    if ((wantedNs && parts.ns !== wantedNs) || (wantedSortKey && parts.sortKey !== wantedSortKey)) continue;
    if (inOrder) yield key;
    else found.push({ key, sortKey: parts.sortKey });
  }
  found.sort((a, b) => Number(a.sortKey > b.sortKey) - Number(a.sortKey < b.sortKey));
  for (const { key } of found) yield key;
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
