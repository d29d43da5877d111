import { isDeepStrictEqual } from "node:util";
import type { History } from "../history.ts";

/** A rival has won if it was told so, or if its part of a commit is stored. Someone must have, unless an answer was lost. */
export function equalRivalsHaveOneWinner({ races = [], rebuilt }: History): string[] {
  const stored = new Set(rebuilt.raced);
  return races.flatMap(({ scope, shared, entries }) => {
    const refused = entries.filter(({ outcome }) => outcome === "refused");
    if (shared) return refused.map(({ rival }) => `${scope}: ${rival} was refused the stored seq and bytes`);
    if (refused.length === entries.length) return [`${scope}: every rival was refused`];
    const winners = entries.filter(({ outcome, receipt }) => outcome === "ok" || stored.has(receipt));
    return winners.length > 1 ? [`${scope}: ${winners.map(({ rival }) => rival).join(" and ")} all won`] : [];
  });
}

/** Each commit takes the prize and leaves a receipt: both if it was acknowledged, and neither if it was refused. */
export function commitsAreWhole({ races = [], rebuilt }: History): string[] {
  const stored = new Set(rebuilt.raced);
  return races
    .filter(({ entries }) => entries.some(({ receipt }) => receipt))
    .flatMap(({ scope, prize, entries }) => {
      const faults = entries
        .filter(({ outcome, receipt }) => outcome === (stored.has(receipt) ? "refused" : "ok"))
        .map(
          ({ rival, outcome }) => `${scope}: the commit of ${rival} was ${outcome}, and the store says otherwise`,
        );
      const hasReceipt = entries.some(({ receipt }) => stored.has(receipt));
      return hasReceipt === stored.has(prize) ? [...faults, `${scope}: half of a commit is stored`] : faults;
    });
}

/** That the repeat also stored nothing is for `acknowledgedWritesSurvive` and linearizability to show. */
export function aRepeatGetsTheFirstAnswer({ repeats = [] }: History): string[] {
  return repeats
    .filter(({ first, second }) => !isDeepStrictEqual(first, second))
    .map(({ write, first, second }) => `${write} got ${JSON.stringify(first)}, and then ${JSON.stringify(second)}`);
}

export function noIncrementIsLostOrDoubled({ increments = [], rebuilt }: History): string[] {
  return [...new Set(increments.map(({ counter }) => counter))].flatMap((name) => {
    const sent = increments.filter(({ counter }) => counter === name);
    const reached = sent.flatMap(({ reached }) => reached ?? []);
    const count = Number(rebuilt[name]?.[0] ?? 0);
    const isSound =
      new Set(reached).size === reached.length && Math.max(0, ...reached) <= count && count <= sent.length;
    return isSound ? [] : [`${name} is ${count} after ${sent.length} increments, which reached ${reached}`];
  });
}
