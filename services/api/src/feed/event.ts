import type { Correction, LogRecord } from "@statekeel/schemas";
import { changeOf, KIB, kindedOf, publicSalt, serialize, versionOf } from "@statekeel/schemas";
import type { Store } from "../store/store.ts";
import type { Interest } from "./interest.ts";

const SHARED_BYTES_MIN = 16 * KIB;

/** A record's JSON for the feed. A large one is bytes, which all of its watchers then share. A purge's is each watcher's own. */
export function eventData(
  store: Store,
  record: LogRecord,
  corrections: readonly Correction[],
  interest: Interest,
): string | Buffer {
  const isSecret = record.type === "StateVersion" && store.isLatestOnly(kindedOf(record));
  const change = changeOf(record, corrections, interest.payloads && !isSecret) ?? {};
  if (record.type === "StateVersion" || record.type === "TaskVersion")
    change.revision = store.revisionOf(versionOf(record.head));
  if (record.type === "Purged") Object.assign(change, publicSalt(store.identity), interest.noticeOf(record));
  const json = serialize(change);
  return json.length < SHARED_BYTES_MIN ? json : Buffer.from(json);
}
