import { isUnder, type KeyRange, keyRangesUnder } from "@statekeel/machine";
import type { Right } from "@statekeel/schemas";

export interface Grants {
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
  readonly grants: Grants | null;
}

/** The store itself, and every caller of a store without tokens. */
export const ANYONE: Token = { name: "", access: "admin", grants: null };

export function reachesKey({ grants }: Token, key: string): boolean {
  return !grants || grants.prefixes.some((prefix) => isUnder(prefix, key));
}

export function reachesPrincipal({ grants }: Token, principal: string): boolean {
  return !grants || grants.principals.includes(principal);
}

/** Those of the keys that begin with `start` which a token reaches, each in exactly one range. */
export function keyRangesReached({ grants }: Token, start: string): KeyRange[] {
  if (!grants) return [{ start }];
  const outermost = [...new Set(grants.prefixes)].filter(
    (prefix, _, all) => !all.some((other) => other !== prefix && isUnder(other, prefix)),
  );
  return outermost.flatMap(keyRangesUnder).flatMap((keyRange) => {
    if (keyRange.start.startsWith(start)) return [keyRange];
    return !keyRange.alone && start.startsWith(keyRange.start) ? [{ start }] : [];
  });
}

/** The counts of other tokens' purges would tell of other tokens' data. */
export function seesPurge({ grants, name }: Token, by: string, time: number): boolean {
  return !grants || (by === name && time >= grants.since);
}
