import { obtain } from "@statekeel/base";
import { entriesBetween, type Partition, recordIn } from "@statekeel/log";
import type { LogRecord } from "@statekeel/schemas";
import type { Submission } from "./endpoint.ts";

/** The records that earlier attempts of these commands left below `term`, by command id. */
export async function recall(
  partition: Partition,
  submissions: readonly Submission[],
  term: number,
): Promise<Map<string, LogRecord[]>> {
  const ids = new Set(submissions.map(({ id }) => id));
  const from = submissions.reduce((lowest, { since }) => Math.min(lowest, since ?? term), term);
  const found = new Map<string, LogRecord[]>();
  for await (const entries of entriesBetween(partition, from, term)) {
    for (const entry of entries) {
      const record = recordIn(partition, entry);
      if (record && ids.has(record.head.command)) obtain(found, record.head.command, () => []).push(record);
    }
  }
  return found;
}
