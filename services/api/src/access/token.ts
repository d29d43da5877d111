import { isUnder, type KeySpan, spansUnder } from "@statekeel/machine";
import type { Right } from "@statekeel/schemas";

export interface Scope {
  /** Whole segments. */
  readonly prefixes: readonly string[];
  readonly principals: readonly string[];
  /** When the token was made, in Unix milliseconds. What was done under its name before was another token's doing. */
  readonly since: number;
}

/** What the bearer of a secret may do. */
export interface Token {
  readonly name: string;
  readonly access: Right;
  /** Null reaches everything. */
  readonly scope: Scope | null;
}

/** The store itself, and every caller of a store without tokens. */
export const ANYONE: Token = { name: "", access: "admin", scope: null };

export function reachesKey({ scope }: Token, key: string): boolean {
  return !scope || scope.prefixes.some((prefix) => isUnder(prefix, key));
}

export function reachesPrincipal({ scope }: Token, principal: string): boolean {
  return !scope || scope.principals.includes(principal);
}

/** Those of the keys that begin with `start` which a token reaches, each in exactly one span. */
export function spansReached({ scope }: Token, start: string): KeySpan[] {
  if (!scope) return [{ start }];
  const outermost = [...new Set(scope.prefixes)].filter(
    (prefix, _, all) => !all.some((other) => other !== prefix && isUnder(other, prefix)),
  );
  return outermost.flatMap(spansUnder).flatMap((span) => {
    if (span.start.startsWith(start)) return [span];
    return !span.alone && start.startsWith(span.start) ? [{ start }] : [];
  });
}

/** The counts of other tokens' purges would tell of other tokens' data. */
export function seesPurge({ scope, name }: Token, by: string, time: number): boolean {
  return !scope || (by === name && time >= scope.since);
}
