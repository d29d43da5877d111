import type { Correction, LogRecord, Payload } from "./records.ts";
import { correctedTime } from "./rows/clock.ts";

let [lastMs, lastText] = [Number.NaN, ""];

/** Records come in runs that share their time. */
export function timeText(ms: number): string {
  if (ms !== lastMs) [lastMs, lastText] = [ms, new Date(ms).toISOString()];
  return lastText;
}

/** A record as the feed and exports show it. Payloads are JSON strings, which keeps their bytes through any parser. */
export function changeOf(
  record: LogRecord,
  corrections: readonly Correction[],
  payloads = true,
): Record<string, unknown> | undefined {
  const { token, offset } = record.head;
  const time = timeText(correctedTime(corrections, record.head));
  const textOf = (payload: Payload | null): string | undefined =>
    payloads ? payload?.bytes.toString() : undefined;
  switch (record.type) {
    case "StateVersion":
      return {
        type: record.change,
        time,
        token,
        key: record.key,
        seq: record.seq,
        state: textOf(record.payload),
      };
    case "TaskVersion": {
      const task = { ...record.task, document: textOf(record.document) };
      return { type: "task", time, token, task_id: task.task_id, task };
    }
    case "EventVersion": {
      const event = { ...record.event, digest_version: record.event.digest_version ?? undefined };
      return { type: "event", time, token, task_id: event.task_id, event };
    }
    case "CallMade":
      return { type: "call", time, token, principal: record.call.principal, call: record.call };
    case "Purged": {
      const { purge, count, orphans } = record;
      return {
        type: "purge",
        time,
        token,
        purge: purge
          ? { ...purge, time: timeText(correctedTime(corrections, { offset, time: purge.time })) }
          : undefined,
        count,
        orphans,
      };
    }
    default:
      return undefined;
  }
}
