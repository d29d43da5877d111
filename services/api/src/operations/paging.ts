import { compareUtf8 } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";
import type { Range } from "@statekeel/views";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";

/** How many index members or rows one query takes, so that a long list holds Redis up for no one. */
export const STEP = 500;

/** Appended to a member, gives the lowest one above it. */
export const JUST_AFTER = "\0";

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

/** A range's members in order, a step at a time. */
export function memberSteps(
  reader: Reader,
  range: Omit<Range, "limit">,
  end: number,
  caller: Caller,
  step = STEP,
): AsyncGenerator<string[]> {
  return mergedSteps(reader, [range.prefix], range, end, caller, step);
}

/**
 * The members under several prefixes, merged by what follows the prefix, a step at a time. Each step is
 * read from one state of the view, so a member that moves between the prefixes is not missed.
 */
export async function* mergedSteps(
  reader: Reader,
  prefixes: readonly string[],
  { from, to, reverse = false }: Omit<Range, "prefix" | "limit">,
  end: number,
  caller: Caller,
  step = STEP,
): AsyncGenerator<string[]> {
  for (;;) {
    const ranges = prefixes.map((prefix) => ({ prefix, from, to, reverse, limit: step }));
    const all = ((await reader.scan(ranges, end, caller)) as string[][]).flat();
    if (prefixes.length > 1) all.sort((a, b) => compareUtf8(a, b) * (reverse ? -1 : 1));
    const members = all.slice(0, step);
    if (members.length > 0) yield members;
    if (members.length < step) return;
    if (reverse) to = members.at(-1);
    else from = members.at(-1) + JUST_AFTER;
  }
}

/** Gathers one partition's first `limit + 1` items. */
export async function gather<Item>(
  steps: AsyncIterable<string[]>,
  limit: number,
  caller: Caller,
  load: (members: string[]) => Promise<Placed<Item>[]> | Placed<Item>[],
): Promise<Placed<Item>[]> {
  const found: Placed<Item>[] = [];
  for await (const members of steps) {
    const items = await load(members);
    await caller.reserve(items.reduce((sum, { place, bytes = 0 }) => sum + 64 + place.length + bytes, 0));
    for (const item of items) found.push(item);
    if (found.length > limit) break;
  }
  return found;
}

/** The step that fills a page at one go, where it can. */
export function stepFor(limit: number): number {
  return Math.min(STEP, limit + 1);
}
