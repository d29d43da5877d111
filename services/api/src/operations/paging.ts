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
export function cursorAt(list: string, place: string): string {
  return Buffer.from(`${list}:${place}`).toString("base64url");
}

export function placeOf(list: string, { cursor }: PageRequest, shape = /^/): string | undefined {
  if (!cursor) return undefined;
  const place = Buffer.from(cursor, "base64url")
    .toString()
    .slice(list.length + 1);
  if (cursorAt(list, place) === cursor && shape.test(place)) return place;
  throw new Problem(
    "bad_request",
    '"cursor" is not one that this list gave out. Pass it on unchanged, or leave it out.',
  );
}

export interface Placed<Item> {
  place: string;
  item: Item;
  /** What it holds beyond its place. */
  bytes?: number;
}

/** Makes a page from each partition's first `limit + 1` items. */
export function pageOf<Item>(
  list: string,
  candidates: Placed<Item>[][],
  limit: number,
  descending = false,
): { items: Item[]; cursor: string | undefined } {
  const all = candidates.flat();
  if (candidates.length > 1) all.sort((a, b) => compareUtf8(a.place, b.place) * (descending ? -1 : 1));
  const last = all.length > limit ? all[limit - 1] : undefined;
  return { items: all.slice(0, limit).map(({ item }) => item), cursor: last && cursorAt(list, last.place) };
}

/** Gathers one partition's first `limit + 1` items. */
export async function gather<Step, Item>(
  steps: AsyncIterable<Step>,
  limit: number,
  caller: Caller,
  itemsOf: (step: Step) => Placed<Item>[],
): Promise<Placed<Item>[]> {
  const found: Placed<Item>[] = [];
  for await (const step of steps) {
    const items = itemsOf(step);
    await caller.memory.reserve(items.reduce((sum, { place, bytes = 0 }) => sum + 64 + place.length + bytes, 0));
    for (const item of items) found.push(item);
    if (found.length > limit) break;
  }
  return found;
}

/** The step that fills a page at one go, where it can. */
export function stepFor(limit: number): number {
  return Math.min(STEP, limit + 1);
}
