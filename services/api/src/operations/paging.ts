import { compareUtf8 } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import { STEP } from "../store/scan.ts";

export interface PageRequest {
  limit?: bigint | null | undefined;
  cursor?: string | null | undefined;
}

export function limitOf({ limit }: PageRequest): number {
  return limit == null ? Number.POSITIVE_INFINITY : Number(limit);
}

/** A cursor is the place of a page's last item, under the name of its list. */
export function cursorAt(list: string, sortKey: string): string {
  return Buffer.from(`${list}:${sortKey}`).toString("base64url");
}

export function sortKeyIn(list: string, { cursor }: PageRequest, shape = /^/): string | undefined {
  if (!cursor) return undefined;
  const sortKey = Buffer.from(cursor, "base64url")
    .toString()
    .slice(list.length + 1);
  if (cursorAt(list, sortKey) === cursor && shape.test(sortKey)) return sortKey;
  throw new Problem(
    "bad_request",
    '"cursor" is not one that this list gave out. Pass it on unchanged, or leave it out.',
  );
}

export interface Sorted<Item> {
  sortKey: string;
  item: Item;
  /** What it holds beyond its place. */
  bytes?: number;
}

/** Makes a page from each partition's first `limit + 1` items. */
export function pageOf<Item>(
  list: string,
  candidates: Sorted<Item>[][],
  limit: number,
  descending = false,
): { items: Item[]; cursor: string | undefined } {
  const all = candidates.flat();
  if (candidates.length > 1) all.sort((a, b) => compareUtf8(a.sortKey, b.sortKey) * (descending ? -1 : 1));
  const last = all.length > limit ? all[limit - 1] : undefined;
  return { items: all.slice(0, limit).map(({ item }) => item), cursor: last && cursorAt(list, last.sortKey) };
}

/** Gathers one partition's first `limit + 1` items. */
export async function gather<Step, Item>(
  steps: AsyncIterable<Step>,
  limit: number,
  caller: Caller,
  itemsOf: (step: Step) => Sorted<Item>[],
): Promise<Sorted<Item>[]> {
  const found: Sorted<Item>[] = [];
  for await (const step of steps) {
    const items = itemsOf(step);
    await caller.memory.reserve(
      items.reduce((sum, { sortKey, bytes = 0 }) => sum + 64 + sortKey.length + bytes, 0),
    );
    for (const item of items) found.push(item);
    if (found.length > limit) break;
  }
  return found;
}

/** The step that fills a page at one go, where it can. */
export function stepFor(limit: number): number {
  return Math.min(STEP, limit + 1);
}
