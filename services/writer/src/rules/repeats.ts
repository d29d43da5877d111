import { ERASURE, findRequest, horizonOf, type Rows, versionOf } from "@statekeel/schemas";
import type { Outcome, Repeatable } from "../commands.ts";

/** The recent requests of each record that a command writes, in the order of its writes. */
export type RecentRequests = readonly (Buffer | undefined)[];

/** The answer to a command whose write number `index` is this version. A command's records lie side by side. */
export function answerAround(
  { offset, epoch }: { offset: number; epoch: number },
  index: number,
  count: number,
): Outcome & { kind: "stored" } {
  const versions = Array.from({ length: count }, (_, at) => versionOf({ offset: offset - index + at, epoch }));
  return { kind: "stored", versions };
}

/** The first answer to a request, if any of its records remembers it. A command lands whole, so one is enough. */
export function firstAnswer(request: string, recent: RecentRequests): Outcome | undefined {
  const found = recent.map((requests) => findRequest(requests, request));
  const index = found.findIndex((past) => past !== undefined);
  const past = found[index];
  return past && { ...answerAround(past, index, recent.length), seqs: found.map((one) => one?.seq) };
}

/** What becomes of a command that is, or may be, a repeat. Undefined if it is to be judged afresh. */
export function judgeRepeat(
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
