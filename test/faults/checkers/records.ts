import { isDeepStrictEqual } from "node:util";
import type { History, Operation } from "../history.ts";
import { isLinearizable } from "../linearizable.ts";

function groupBy(operations: Operation[], nameOf: (op: Operation) => string | undefined): Map<string, Operation[]> {
  const groups = new Map();
  for (const op of operations) {
    const name = nameOf(op);
    if (name !== undefined) groups.get(name)?.push(op) ?? groups.set(name, [op]);
  }
  return groups;
}

/** Writes that the store keeps even when they are superseded. */
const KEPT = ["put", "record", "append"];
const storedValue = (item: string) => item.replace(/^\d+:/, "");

/** An acknowledged write is stored, exactly once; a refused one is not; and one of unknown fate at most once. */
export function acknowledgedWritesSurvive({ operations, rebuilt }: History): string[] {
  const copies = new Map<string, number>();
  for (const value of Object.values(rebuilt).flat().map(storedValue))
    copies.set(value, (copies.get(value) ?? 0) + 1);
  const allowed = { ok: [1], refused: [0], unknown: [0, 1] };
  return operations
    .filter(({ kind, value, outcome }) => KEPT.includes(kind) && !allowed[outcome].includes(copies.get(value) ?? 0))
    .map(
      ({ subject, value, outcome }) =>
        `${subject}: ${value} was ${outcome} and is stored ${copies.get(value) ?? 0} times`,
    );
}

export function everyRecordIsLinearizable({ operations, rebuilt }: History): string[] {
  const faults = [];
  for (const [subject, ops] of groupBy(operations, (op) => op.subject)) {
    // A kept write of unknown fate that is not stored never happened. Leaving those out keeps the search small.
    const stored = new Set(rebuilt[subject]?.map(storedValue));
    const possible = ops.filter(
      ({ kind, outcome, value }) => outcome !== "unknown" || !KEPT.includes(kind) || stored.has(value),
    );
    if (!isLinearizable(possible)) faults.push(`${subject}: no order explains its ${ops.length} operations`);
  }
  return faults;
}

/** No version has two successors that were conditional on it, and no seq of a chain has two calls. */
export function neverTwoWinners({ operations }: History): string[] {
  const prizeOf = ({ subject, kind, outcome, after, seq, result }: Operation) => {
    if (outcome !== "ok") return undefined;
    if (kind === "record" || kind === "append") return `${subject} at seq ${seq ?? result}`;
    return after ? `${subject} after ${after}` : undefined;
  };
  return [...groupBy(operations, prizeOf)]
    .filter(([, winners]) => winners.length > 1)
    .map(
      ([prize, winners]) => `${prize}: ${winners.map(({ kind, value }) => value ?? kind).join(" and ")} both won`,
    );
}

export function rebuiltViewsEqualLiveOnes({ live, rebuilt, checkFailure }: History): string[] {
  const differing = Object.keys({ ...live, ...rebuilt }).filter(
    (subject) => !isDeepStrictEqual(live[subject], rebuilt[subject]),
  );
  return [
    ...differing.map((subject) => `${subject} differs after the rebuild`),
    ...(checkFailure ? [checkFailure] : []),
  ];
}

/** A key's versions come in order. Calls may be stored in any order of seq. */
export function theFeedHasEachChangeOnce({ fed, rebuilt, watchFailures = [] }: History): string[] {
  if (watchFailures.length > 0) return watchFailures;
  if (!fed) return [];
  const subjects = Object.keys({ ...fed, ...rebuilt }).filter((subject) => /^(k\/|calls)/.test(subject));
  return subjects.flatMap((subject) => {
    const [told, stored] = [fed[subject] ?? [], rebuilt[subject] ?? []];
    const same = subject.startsWith("calls")
      ? isDeepStrictEqual(told.toSorted(), stored.toSorted())
      : isDeepStrictEqual(told, stored.toReversed());
    return same ? [] : [`${subject}: the feed told of ${told}, and the store has ${stored}`];
  });
}
