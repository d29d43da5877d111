import { getOrCreate } from "@statekeel/base";
import type { Submission } from "@statekeel/cluster";
import { type Partition, recordsBetween } from "@statekeel/log";
import type { LogRecord } from "@statekeel/schemas";

/** The records that earlier attempts of these commands left below `term`, by command id. */
export async function findEarlierAttempts(
  partition: Partition,
  submissions: readonly Submission[],
  term: number,
): Promise<Map<string, LogRecord[]>> {
  const ids = new Set(submissions.map(({ id }) => id));
  const from = submissions.reduce((lowest, { searchFrom }) => Math.min(lowest, searchFrom ?? term), term);
  const found = new Map<string, LogRecord[]>();
  for await (const { records } of recordsBetween(partition, from, term))
    for (const record of records)
      if (ids.has(record.header.command)) getOrCreate(found, record.header.command, () => []).push(record);
  return found;
}
