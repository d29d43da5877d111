import { compareUtf8 } from "@statekeel/base";
import type { Ids } from "../core/ids.ts";
import { foldersOf, type KeySpan } from "../core/prefixes.ts";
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

function keysIn(ids: Ids, indexes: string[], { start, alone }: KeySpan): RowRange<StateRow> {
  return {
    prefixes: indexes.map((index) => index + start),
    to: alone ? JUST_AFTER : undefined,
    rowKey: (rest) => stateRows.key(ids.of(start + rest)),
  };
}

/** A span's keys that a list shows, from the key `low` on. Their sort keys lack the span's start. */
export function liveKeys(ids: Ids, span: KeySpan, low = ""): RowRange<StateRow> {
  const range = keysIn(ids, [LIVE_KEYS], span);
  if (compareUtf8(low, span.start) <= 0) return range;
  return low.startsWith(span.start) && !span.alone
    ? { ...range, from: low.slice(span.start.length) }
    : { ...range, prefixes: [] };
}

/** With the deleted ones, and those that have a tombstone. */
export const allKeys = (ids: Ids, span: KeySpan): RowRange<StateRow> => keysIn(ids, [LIVE_KEYS, ABSENT_KEYS], span);

export const credentialsWithHistory = (ids: Ids): RowRange<StateRow> => keysIn(ids, [EXPOSED_KEYS], { start: "" });

/** The latest put of each live key in a folder, newest first, for `putAt`. Undefined if the folder is too deep to have that index. */
export function putsIn(folder: string): IndexRange | undefined {
  return foldersOf(folder).length > TIMED_DEPTH_MAX ? undefined : { prefixes: [putsPrefix(folder)], reverse: true };
}
