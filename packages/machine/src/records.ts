import type { Correction, LogRecord, Payload } from "@statekeel/schemas";
import type { FeedChange, PayloadRules, Subject } from "./core/kind.ts";
import { isLatestOnly } from "./core/latest-only.ts";
import type { HeldLayer } from "./core/layer-place.ts";
import { type LocalRevision, revisionOf } from "./core/revisions.ts";
import type { MutableRows, RowKey, Rows } from "./core/table.ts";
import { rulesOf } from "./kinds.ts";
import { correctedTime } from "./partition/clock.ts";
import { isPlain, plainPayload } from "./payloads/layers.ts";

/** What any record does, and what may be shown of it. The projector folds into the views, and the writer into its own cache. */

export const rowsToFold = (record: LogRecord): RowKey[] => rulesOf(record).rowsToFold(record);
export const fold = (record: LogRecord, rows: MutableRows): void => rulesOf(record).fold(record, rows);

/** The rows that must be loaded before `isPurged`. */
export function rowsToTestPurge(record: LogRecord): RowKey[] {
  const { lifetime } = rulesOf(record);
  return typeof lifetime === "string" ? [] : [lifetime.rowKey(record)];
}

/**
 * Whether a record is purged, so that no answer may show it and the log may drop it. Being superseded
 * does not purge a record. The rows must come from a view that has passed it.
 */
export function isPurged(record: LogRecord, rows: Rows): boolean {
  const { lifetime } = rulesOf(record);
  if (typeof lifetime === "string") return lifetime === "transient";
  return record.header.offset < (lifetime.floor(record, rows) ?? Number.POSITIVE_INFINITY);
}

/** Undefined unless the record is users' data. */
export function subjectOf(record: LogRecord): Subject | undefined {
  const { content } = rulesOf(record);
  return typeof content === "string" ? undefined : content.subject(record);
}

/** Whether a record holds a credential, given the kinds of key that do. */
export function isCredential(record: LogRecord, kinds: readonly string[]): boolean {
  const { content } = rulesOf(record);
  return typeof content !== "string" && !!content.envelopeKind && isLatestOnly(kinds, content.envelopeKind(record));
}

let [lastMs, lastText] = [Number.NaN, ""];

/** Records come in runs that share their time. */
export function timeText(ms: number): string {
  if (ms !== lastMs) [lastMs, lastText] = [ms, new Date(ms).toISOString()];
  return lastText;
}

function payloadRulesOf(record: LogRecord): PayloadRules<LogRecord> | null {
  const { content } = rulesOf(record);
  return typeof content === "string" ? null : content.payload;
}

export const layerOf = (record: LogRecord): HeldLayer | undefined => payloadRulesOf(record)?.layerOf(record);

/** A copy of a record whose payload is these very bytes, as `changeOf` needs it. */
export function withPlainPayload(record: LogRecord, bytes: Buffer): LogRecord {
  return payloadRulesOf(record)?.replace(record, plainPayload(bytes)) ?? record;
}

/** Whether a record is a change to users' data, which the feed and exports show. */
export function isChange(record: LogRecord): boolean {
  const { content } = rulesOf(record);
  return typeof content !== "string" && !!content.change;
}

function textOf(payload: Payload | null): string | undefined {
  if (payload && !isPlain(payload)) throw new Error("bug: a payload was shown before it was made whole");
  return payload?.bytes.toString();
}

/** A record as the feed and exports show it, if they do. `format` adds the revision, for those that have one. */
export function changeOf(
  record: LogRecord,
  corrections: readonly Correction[],
  payloads = true,
  format?: (localRevision: LocalRevision) => string,
): FeedChange | undefined {
  const { header } = record;
  const timeOf = (time: number): string => timeText(correctedTime(corrections, { offset: header.offset, time }));
  if (record.type === "Purged") {
    const { count, orphans } = record;
    const purge = record.purge ? { ...record.purge, time: timeOf(record.purge.time) } : undefined;
    return { type: "purge", time: timeOf(header.time), token: header.token, purge, count, orphans };
  }
  const { content } = rulesOf(record);
  if (typeof content === "string" || !content.change) return undefined;
  const change = content.change(record, timeOf(header.time), payloads ? textOf : () => undefined);
  if (format && content.hasRevision) change.revision = format(revisionOf(header));
  return change;
}
