import { changeOf, isLatestOnly, kindedOf, publicSalt } from "@statekeel/machine";
import { type Correction, KIB, type LogRecord, serialize } from "@statekeel/schemas";
import type { Store } from "../../store/store.ts";
import type { Interest } from "./interest.ts";

const SHARED_BYTES_MIN = 16 * KIB;

/** A record's JSON for the feed. A large one is bytes, which all of its watchers then share. A purge's is each watcher's own. */
export function eventData(
  store: Store,
  record: LogRecord,
  corrections: readonly Correction[],
  interest: Interest,
): string | Buffer {
  const isSecret = record.type === "StateVersion" && isLatestOnly(store.policy.latestOnlyKinds, kindedOf(record));
  const change =
    changeOf(record, corrections, interest.payloads && !isSecret, (version) => store.revisions.format(version)) ??
    {};
  if (record.type === "Purged") Object.assign(change, publicSalt(store.identity), interest.noticeOf(record));
  const json = serialize(change);
  return json.length < SHARED_BYTES_MIN ? json : Buffer.from(json);
}
