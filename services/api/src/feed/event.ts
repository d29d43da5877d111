import type { LogRecord } from "@statekeel/schemas";
import { changeOf, KIB, serialize } from "@statekeel/schemas";
import type { Store } from "../store/store.ts";

const SHARED_BYTES_MIN = 16 * KIB;

/** A record's JSON for the feed. A large one is bytes, which all of its watchers then share. */
export function eventData(store: Store, record: LogRecord, payloads: boolean): string | Buffer {
  const { offset, time, token } = record.head;
  // The delete of a key that keeps no history is itself a purge.
  const change = changeOf(record, payloads && !("key" in record && store.isLatestOnly(record.key))) ?? {
    type: "purge",
    time: new Date(time).toISOString(),
    token,
    count: 1,
  };
  if (record.type === "StateVersion" || record.type === "TaskVersion") change.revision = store.revisionOf(offset);
  const json = serialize(change);
  return json.length < SHARED_BYTES_MIN ? json : Buffer.from(json);
}
