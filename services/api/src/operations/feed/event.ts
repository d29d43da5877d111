import { changeOf, isCredential, publicSalt } from "@statekeel/machine";
import { type Correction, KIB, type LogRecord, serialize } from "@statekeel/schemas";
import type { Store } from "../../store/store.ts";
import type { WatchFilter } from "./filter.ts";

const SHARED_BYTES_MIN = 16 * KIB;

/** A record's JSON for the feed. A large one is bytes, which all of its watchers then share. A purge's is each watcher's own. */
export function eventData(
  store: Store,
  record: LogRecord,
  corrections: readonly Correction[],
  filter: WatchFilter,
): string | Buffer {
  const isSecret = isCredential(record, store.policy.latestOnlyKinds);
  const change =
    changeOf(record, corrections, filter.payloads && !isSecret, (localRevision) =>
      store.revisions.format(localRevision),
    ) ?? {};
  if (record.type === "Purged") Object.assign(change, publicSalt(store.identity), filter.noticeOf(record));
  const json = serialize(change);
  return json.length < SHARED_BYTES_MIN ? json : Buffer.from(json);
}
