import type { KeyRange } from "@statekeel/machine";
import {
  type Input,
  OPERATIONS,
  type Operation,
  type OperationName,
  Problem,
  quoted,
  RIGHTS,
} from "@statekeel/schemas";
import { keyRangesReached, reachesKey, reachesPrincipal, type Token } from "./token.ts";

type Needs = Pick<Operation, "right" | "needsGrant">;

export function forbidden({ name }: Token, fault: string): Problem {
  return new Problem("forbidden", `The token "${name}" ${fault}. Use a token that does.`);
}

/** What a token lacks for an operation, whatever the input. */
export function lackFor({ access, grants }: Token, name: string, { right, needsGrant }: Needs): string | undefined {
  if (RIGHTS.indexOf(access) < RIGHTS.indexOf(right)) return `does not have ${right} access, which ${name} needs`;
  if (!grants || needsGrant.over === "own") return undefined;
  if (needsGrant.over === "store") return `does not reach the whole store, which ${name} spans`;
  const some = needsGrant.over === "keys" ? grants.prefixes : grants.principals;
  return some.length > 0 ? undefined : `does not reach any ${needsGrant.over}`;
}

export function demand(token: Token, name: string, needs: Needs): void {
  const lack = lackFor(token, name, needs);
  if (lack) throw forbidden(token, lack);
}

/** The one check, for every interface. Throws a `Problem` unless the token may do this. */
export function authorize<Name extends OperationName>(token: Token, name: Name, input: Input<Name>): void {
  demand(token, name, OPERATIONS[name]);
  if (!token.grants) return;
  const { over, named } = OPERATIONS[name].needsGrant;
  const [reaches, noun] = over === "keys" ? [reachesKey, "key"] : [reachesPrincipal, "principal"];
  for (const subject of named?.(input as never) ?? []) {
    if (!reaches(token, subject)) throw forbidden(token, `does not reach the ${noun} ${quoted(subject)}`);
  }
}

/** Nothing at all is refused, because an empty list would tell an agent with the wrong token that its records are gone. */
export function keyRangesToList(token: Token, prefix: string): KeyRange[] {
  const keyRanges = keyRangesReached(token, prefix);
  if (keyRanges.length === 0) throw forbidden(token, `does not reach any key that begins with ${quoted(prefix)}`);
  return keyRanges;
}
