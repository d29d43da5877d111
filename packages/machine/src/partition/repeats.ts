import type { Retried } from "@statekeel/schemas";
import type { Decision, NewRecord, Outcome } from "../core/decision.ts";
import { findRequest, horizonOf } from "../core/requests.ts";
import { revisionOf } from "../core/revisions.ts";
import { defineTable, type MutableRows, type Rows } from "../core/table.ts";
import { ERASURE } from "./erasure.ts";

/** How a write is told from a repeat of it. */
export interface Repeatable {
  /** See `requestDigest`. Empty if it has no request id. */
  request: string;
  /** For a late repeat: the offset below which the API has found no earlier attempt. */
  searchedTo?: number;
}

/** The recent requests of each key, task or event that a command writes, in the order of its writes. */
export type RecentRequests = readonly (Buffer | undefined)[];

/** The answer to a command whose write number `index` is this version. A command's records lie side by side. */
export function answerAround(
  { offset, epoch }: { offset: number; epoch: number },
  index: number,
  count: number,
): Outcome & { kind: "stored" } {
  const revisions = Array.from({ length: count }, (_, at) => revisionOf({ offset: offset - index + at, epoch }));
  return { kind: "stored", revisions };
}

/** The first answer to a request, if any of its rows remembers it. A command lands whole, so one is enough. */
export function firstAnswer(request: string, recent: RecentRequests): Outcome | undefined {
  const found = recent.map((requests) => findRequest(requests, request));
  const index = found.findIndex((past) => past !== undefined);
  const past = found[index];
  return past && { ...answerAround(past, index, recent.length), seqs: found.map((one) => one?.seq) };
}

/** What becomes of a command that is, or may be, a repeat. Undefined if it is to be judged afresh. */
export function answerRepeat(
  { request, searchedTo }: Repeatable,
  recent: RecentRequests,
  rows: Rows,
): Outcome | undefined {
  const answer = request ? firstAnswer(request, recent) : undefined;
  if (answer || searchedTo === undefined) return answer;
  const mayBeForgotten =
    (rows.get(ERASURE)?.purgedBelow ?? 0) > searchedTo ||
    recent.some((requests) => (horizonOf(requests)?.offset ?? 0) > searchedTo);
  return mayBeForgotten ? { kind: "search_again" } : undefined;
}

const RETRIES_KEPT = 256;

/** The last retries that were stored, as marks of one length end to end. */
export const RETRIES = defineTable<{ marks: string }>("*", { marks: "string" }).key("");

/**
 * A first attempt can arrive after its own retry, when its row has forgotten that. It states no age, so
 * nobody searches for it. So each retry that is stored leaves a mark, which outlasts later writes and purges.
 */
export function withRetryMark(
  { request, searchedTo }: Repeatable,
  id: string,
  records: NewRecord[],
  rows: Rows,
): Decision {
  const marks = rows.get(RETRIES)?.marks;
  if (!request || (searchedTo === undefined && !marks)) return records;
  const mark = request + id.slice(0, 4);
  if (searchedTo !== undefined) return [...records, { type: "Retried", mark }];
  return marks?.includes(mark) ? { kind: "overtaken" } : records;
}

export function foldRetried({ mark }: Retried, rows: MutableRows): void {
  rows.set(RETRIES, { marks: ((rows.get(RETRIES)?.marks ?? "") + mark).slice(-RETRIES_KEPT * mark.length) });
}
