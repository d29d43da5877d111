import { concatMap } from "@statekeel/base";
import { isDead, rowsToJudge } from "@statekeel/projector";
import type { Correction, LogRecord, RowKey } from "@statekeel/schemas";
import { ERASURE, NOTHING_TO_ERASE } from "@statekeel/schemas";
import { RowCache } from "@statekeel/views";
import { Caller } from "./caller.ts";
import type { Reader } from "./reader.ts";
import { correctionsIn } from "./time.ts";

/** A stretch of a partition's log. */
export interface Stretch {
  records: { record: LogRecord; bytes: Buffer }[];
  next: number;
  end: number;
  /** Whether compaction has taken any offset in it. */
  gaps: boolean;
}

/**
 * Those of the records that are not purged, by a view that holds every purge which has returned.
 * `killedAt` is the offset of the last record in that view that killed any.
 */
export async function living(
  reader: Reader,
  records: Stretch["records"],
): Promise<{ records: Stretch["records"]; killedAt: number; corrections: Correction[] }> {
  const caller = new Caller();
  const [erasure, corrections] = await Promise.all([reader.row(ERASURE, caller), correctionsIn(reader, caller)]);
  const { killedAt } = erasure ?? NOTHING_TO_ERASE;
  // Only a later record can kill one.
  const isSuspect = ({ head }: LogRecord): boolean => head.offset < killedAt;
  const rows = new RowCache(0);
  const keys = rows.missing(concatMap(records, ({ record }) => (isSuspect(record) ? rowsToJudge(record) : [])));
  if (keys.length === 0) return { records, killedAt, corrections };

  keys.push(ERASURE);
  for (const [at, row] of (await reader.rows(keys, killedAt + 1, caller)).entries())
    rows.set(keys[at] as RowKey, row);
  return {
    records: records.filter(({ record }) => !isSuspect(record) || !isDead(record, rows)),
    killedAt: rows.get(ERASURE)?.killedAt ?? killedAt,
    corrections,
  };
}
