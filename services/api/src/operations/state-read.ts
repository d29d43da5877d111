import {
  correctedTime,
  coversKey,
  inlineBytes,
  isLatestOnly,
  type PayloadRef,
  revisionOf,
  type StateRow,
  stateRows,
} from "@statekeel/machine";
import { type Output, RawJson, type Span, scopeOf } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { History, RecordGoneError } from "../store/history.ts";
import { lostPayload } from "../store/payloads.ts";
import type { Store } from "../store/store.ts";
import { limitOf, pageOf, type Sorted, sortKeyIn } from "./paging.ts";

const ABSENT = { state: null, revision: "" };

async function withHistory<T>(
  store: Store,
  key: string,
  caller: Caller,
  read: (history: History | null) => T | Promise<T>,
): Promise<T> {
  const { reader } = store.partition("envelopes", scopeOf(key));
  const rowKey = stateRows.key(store.ids.of(key));
  // A record that the log has dropped is explained only if a purge has raised the floor since the row was read.
  for (let failedFloor = -1; ; ) {
    const row = await reader.row(rowKey, caller, (job) => coversKey(job, key));
    if (row?.floor === failedFloor) throw lostPayload();
    try {
      return await read(row && new History(rowKey, row, reader, caller));
    } catch (error) {
      if (!(error instanceof RecordGoneError) || !row) throw error;
      failedFloor = row.floor;
    }
  }
}

export const getState: Handler<"state.get"> = (store, { key, seq, revision, as_of, unless_revision }, caller) => {
  const known = unless_revision && store.revisions.parse(unless_revision);
  const search = async (history: History): Promise<Output<"state.get">> => {
    let found: Span | StateRow | undefined = history.row;
    if (as_of != null) {
      found = await history.versionAt(Date.parse(as_of), await history.reader.corrections(caller));
    } else if (seq != null) {
      found = undefined;
      for await (const span of history.versions(({ seqMin, seqMax }) => seqMin <= seq && seq <= seqMax)) {
        if (span.change === "delete") continue;
        found = span;
        break;
      }
    }
    if (!found) return ABSENT;
    const localRevision = (revision && store.revisions.parse(revision)) || revisionOf(found);
    // A revision that the caller merely names may be no version at all.
    if (localRevision === known && localRevision === revisionOf(found) && found.change === "put")
      return { state: null, revision: store.revisions.format(localRevision), unchanged: true };
    const envelope = await history.envelopeOf(localRevision);
    return envelope ? { state: new RawJson(envelope), revision: store.revisions.format(localRevision) } : ABSENT;
  };
  return withHistory(store, key, caller, (history) => {
    if (!history) return ABSENT;
    const { row } = history;
    const inline =
      (seq ?? as_of) == null &&
      !revision &&
      !known &&
      row.change === "put" &&
      inlineBytes(row.payload as PayloadRef);
    return inline
      ? { state: new RawJson(inline), revision: store.revisions.format(revisionOf(row)) }
      : search(history);
  });
};

export const stateHistory: Handler<"state.history"> = (store, input, caller) => {
  const limit = limitOf(input);
  const below = Number(sortKeyIn("history", input, /^\d+$/) ?? Number.POSITIVE_INFINITY);
  return withHistory(store, input.key, caller, async (history) => {
    const found: Sorted<Output<"state.history">["versions"][number]>[] = [];
    const corrections = history ? await history.reader.corrections(caller) : [];
    for await (const span of history?.versions(({ offsetMin }) => offsetMin < below) ?? []) {
      const { seq, offset, change, token } = span;
      const item = {
        seq,
        revision: store.revisions.format(revisionOf(span)),
        time: new Date(correctedTime(corrections, span)).toISOString(),
        token,
        deleted: change === "delete" || undefined,
        tombstone: change === "tombstone" || undefined,
      };
      if (found.push({ sortKey: String(offset), item }) > limit) break;
    }
    const { items, cursor } = pageOf("history", [found], limit);
    return {
      versions: items,
      latest_only:
        isLatestOnly(store.policy.latestOnlyKinds, { key: input.key, kind: history?.row.kind ?? "" }) || undefined,
      cursor,
    };
  });
};
