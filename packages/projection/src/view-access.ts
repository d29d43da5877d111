import { concatMap } from "@statekeel/base";
import { type Edits, ERASURE, isPurged, RowCache, type RowKey, rowsToTestPurge } from "@statekeel/machine";
import type { LogRecord, PartitionId } from "@statekeel/schemas";
import { readableOffset, type View, type Watermarked } from "@statekeel/views";

/** An acknowledged append. */
export interface Appended {
  from: number;
  next: number;
  /** What its records did to the writer's rows, which spares the projector folding them again. */
  edits: Edits;
  bytes: number;
}

/** The projector in this process, as its writer and its API see it. It follows only the partitions assigned to it. */
export interface LocalProjector {
  /** Spares it a fetch of what a writer has just appended. Null says that the writer's term is over. */
  onAppend(partitionId: PartitionId, appended: Appended | null): void;
  /** Spares a reader the wait for a view that lacks only such appends. */
  editsBetween(partitionId: PartitionId, offset: number, end: number): Edits[] | undefined;
  /** For a reader that found the view short of `offset`: resolves when it is worth looking again. */
  catchUp(partitionId: PartitionId, offset: number, attempt: number): Promise<void>;
}

export interface ViewAccess {
  partitionId: PartitionId;
  view: View;
  storeId: string;
  projector: LocalProjector;
}

/**
 * Queries a view until the answer comes from one that has reached `offset`. `onBehind` hears how far it has
 * come, and ends the wait by throwing. In a long wait, the query has no keys until the view has caught up.
 */
export async function queryAtLeast<Key, Value>(
  { partitionId, storeId, projector }: ViewAccess,
  offset: number,
  keys: readonly Key[],
  query: (keys: readonly Key[]) => Promise<Watermarked<Value>>,
  onBehind: (reached: number) => void,
): Promise<Value[]> {
  for (let attempt = 0; ; attempt++) {
    const { watermark, values } = await query(attempt < 3 ? keys : []);
    const reached = readableOffset(watermark, storeId);
    if (reached < offset) {
      onBehind(reached);
      await projector.catchUp(partitionId, offset, attempt);
    } else if (values.length === keys.length) return values;
    else attempt = 0;
  }
}

/** Loads rows from one state of a view, decoded. */
export type RowLoader = (keys: RowKey[]) => Promise<unknown[]>;

/**
 * Gives the test of which of these records are purged, by a view whose last purge is at `lastPurgeAt` or later.
 * It also gives that view's own last purge.
 */
export async function purgeTestFor(
  records: readonly LogRecord[],
  lastPurgeAt: number,
  load: RowLoader,
): Promise<{ isPurged(record: LogRecord): boolean; lastPurgeAt: number }> {
  // Only a later record can purge one.
  const mayBePurged = ({ header }: LogRecord): boolean => header.offset < lastPurgeAt;
  const rows = new RowCache(0);
  const keys = rows.missing(concatMap(records, (record) => (mayBePurged(record) ? rowsToTestPurge(record) : [])));
  if (keys.length > 0) {
    keys.push(ERASURE);
    for (const [at, row] of (await load(keys)).entries()) rows.set(keys[at] as RowKey, row);
  }
  return {
    isPurged: (record) => mayBePurged(record) && isPurged(record, rows),
    lastPurgeAt: rows.peek(ERASURE)?.lastPurgeAt ?? lastPurgeAt,
  };
}
