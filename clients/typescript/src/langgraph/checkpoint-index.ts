import type { IndexEntry, IndexItem, IndexPage } from "./layout.ts";

/**
 * A head's index says which of its versions hold which checkpoint. It stays short like a counter: once it has 32
 * items of one level, a page of the next stands for them, and points to the version that still listed them.
 * That version is newer than any that it lists, so retention never takes it first.
 */

const FAN_OUT = 32;

export const isEntry = (item: IndexItem): item is IndexEntry => Array.isArray(item);
const levelOf = (item: IndexItem): number => (isEntry(item) ? 0 : item.level);

/** The index of the version `seq`, as the next version begins it. */
export function sealed(index: IndexItem[], seq: number): IndexItem[] {
  const counts: number[] = [];
  for (const item of index) counts[levelOf(item)] = (counts[levelOf(item)] ?? 0) + 1;
  const level = counts.findLastIndex((count) => count >= FAN_OUT) + 1;
  if (level === 0) return index;
  const ids = index
    .filter((item) => levelOf(item) < level)
    .flatMap((item) => (isEntry(item) ? [item[0]] : [item.min, item.max]))
    .sort();
  return [
    ...index.filter((item) => levelOf(item) >= level),
    { level, seq, min: ids[0] as string, max: ids.at(-1) as string },
  ];
}

export function withWritesAt(index: IndexItem[], id: string, seq: number): IndexItem[] {
  const at = index.findLastIndex((item) => isEntry(item) && item[0] === id);
  const entry = index[at] as IndexEntry | undefined;
  if (!entry) return [...index, [id, 0, seq]];
  return entry.includes(seq) ? index : index.with(at, [...entry, seq]);
}

/** Entries, newest first. It opens only the pages that `mayHold`, which is also told the seq that all of a page's entries are above. */
export async function* entriesOf(
  index: readonly IndexItem[],
  mayHold: (page: IndexPage, above: number) => boolean,
  indexAt: (seq: number) => Promise<readonly IndexItem[] | undefined>,
): AsyncGenerator<IndexEntry> {
  for (let at = index.length - 1; at >= 0; at--) {
    const item = index[at] as IndexItem;
    if (isEntry(item)) {
      yield item;
    } else if (mayHold(item, at > 0 ? (index[at - 1] as IndexPage).seq - 1 : 0)) {
      const listed = await indexAt(item.seq);
      // Retention has taken it, and so all that is older.
      if (!listed) return;
      yield* entriesOf(
        listed.filter((inner) => levelOf(inner) < item.level),
        mayHold,
        indexAt,
      );
    }
  }
}
