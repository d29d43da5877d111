import { concatMap } from "@statekeel/base";
import { type Edits, ERASURE, isDead, RowCache, type RowKey, rowsToJudge } from "@statekeel/machine";
import type { LogRecord, Shard } from "@statekeel/schemas";
import { reachOf, type Stamped, type View } from "@statekeel/views";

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
  hand(shard: Shard, appended: Appended | null): void;
  /** Spares a reader the wait for a view that lacks only such appends. */
  editsBetween(shard: Shard, position: number, end: number): Edits[] | undefined;
  /** For a reader that found the view short of `position`: resolves when it is worth looking again. */
  catchUp(shard: Shard, position: number, attempt: number): Promise<void>;
}

export interface ViewAccess {
  shard: Shard;
  view: View;
  store: string;
  projector: LocalProjector;
}

/**
 * Queries a view until the answer comes from one that has reached `position`. `onBehind` hears how far it has
 * come, and ends the wait by throwing. In a long wait, the query has no keys until the view has caught up.
 */
export async function queryAtLeast<Key, Value>(
  { shard, store, projector }: ViewAccess,
  position: number,
  keys: readonly Key[],
  query: (keys: readonly Key[]) => Promise<Stamped<Value>>,
  onBehind: (reached: number) => void,
): Promise<Value[]> {
  for (let attempt = 0; ; attempt++) {
    const { stamp, values } = await query(attempt < 3 ? keys : []);
    const reached = reachOf(stamp, store);
    if (reached < position) {
      onBehind(reached);
      await projector.catchUp(shard, position, attempt);
    } else if (values.length === keys.length) return values;
    else attempt = 0;
  }
}

/** Loads rows from one state of a view, decoded. */
export type RowLoader = (keys: RowKey[]) => Promise<unknown[]>;

/**
 * Gives the test of which of these records are purged, by a view whose last purge is at `killedAt` or later.
 * It also gives that view's own last purge.
 */
export async function judgePurged(
  records: readonly LogRecord[],
  killedAt: number,
  load: RowLoader,
): Promise<{ isPurged(record: LogRecord): boolean; killedAt: number }> {
  // Only a later record can purge one.
  const mayBePurged = ({ head }: LogRecord): boolean => head.offset < killedAt;
  const rows = new RowCache(0);
  const keys = rows.missing(concatMap(records, (record) => (mayBePurged(record) ? rowsToJudge(record) : [])));
  if (keys.length > 0) {
    keys.push(ERASURE);
    for (const [at, row] of (await load(keys)).entries()) rows.set(keys[at] as RowKey, row);
  }
  return {
    isPurged: (record) => mayBePurged(record) && isDead(record, rows),
    killedAt: rows.peek(ERASURE)?.killedAt ?? killedAt,
  };
}
