import { compareUtf8 } from "@statekeel/base";
import type { Ids } from "../core/ids.ts";
import { foldersOf, type KeyRange } from "../core/prefixes.ts";
import { type IndexRange, JUST_AFTER, type RowRange } from "../core/ranges.ts";
import {
  ABSENT_KEYS,
  EXPOSED_KEYS,
  LIVE_KEYS,
  putsPrefix,
  type StateRow,
  stateRows,
  TIMED_DEPTH_MAX,
} from "./rows.ts";

function keysIn(ids: Ids, indexes: string[], { start, alone }: KeyRange): RowRange<StateRow> {
  return {
    prefixes: indexes.map((index) => index + start),
    to: alone ? JUST_AFTER : undefined,
    rowKey: (rest) => stateRows.key(ids.of(start + rest)),
  };
}

/** A range's keys that a list shows, from the key `low` on. Their sort keys lack its start. */
export function liveKeys(ids: Ids, keyRange: KeyRange, low = ""): RowRange<StateRow> {
  const range = keysIn(ids, [LIVE_KEYS], keyRange);
  if (compareUtf8(low, keyRange.start) <= 0) return range;
  return low.startsWith(keyRange.start) && !keyRange.alone
    ? { ...range, from: low.slice(keyRange.start.length) }
    : { ...range, prefixes: [] };
}

/** With the deleted ones, and those that have a tombstone. */
export const allKeys = (ids: Ids, keyRange: KeyRange): RowRange<StateRow> =>
  keysIn(ids, [LIVE_KEYS, ABSENT_KEYS], keyRange);

export const credentialsWithHistory = (ids: Ids): RowRange<StateRow> => keysIn(ids, [EXPOSED_KEYS], { start: "" });

/** The latest put of each live key in a folder, newest first, for `putAt`. Undefined if the folder is too deep to have that index. */
export function putsIn(folder: string): IndexRange | undefined {
  return foldersOf(folder).length > TIMED_DEPTH_MAX ? undefined : { prefixes: [putsPrefix(folder)], reverse: true };
}
