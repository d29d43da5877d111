import { compareUtf8 } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";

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
