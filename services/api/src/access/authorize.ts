import type { Input, OperationName } from "@statekeel/schemas";
import { OPERATIONS, Problem, quoted, RIGHTS } from "@statekeel/schemas";
import type { Token } from "./token.ts";
import { reachesKey, reachesPrincipal } from "./token.ts";

export function forbidden({ name }: Token, fault: string): Problem {
  return new Problem("forbidden", `The token "${name}" ${fault}. Use a token that does.`);
}

/** What a token lacks for an operation, whatever the input. */
export function lackFor({ access, scope }: Token, name: OperationName): string | undefined {
  const { right, reach } = OPERATIONS[name];
  if (RIGHTS.indexOf(access) < RIGHTS.indexOf(right)) return `does not have ${right} access, which ${name} needs`;
  if (!scope || reach.over === "own") return undefined;
  if (reach.over === "store") return `does not reach the whole store, which ${name} spans`;
  const some = reach.over === "keys" ? scope.prefixes : scope.principals;
  return some.length > 0 ? undefined : `does not reach any ${reach.over}`;
}

/** The one check, for every interface. Throws a `Problem` unless the token may do this. */
export function authorize<Name extends OperationName>(token: Token, name: Name, input: Input<Name>): void {
  const lack = lackFor(token, name);
  if (lack) throw forbidden(token, lack);
  if (!token.scope) return;
  const { over, named } = OPERATIONS[name].reach;
  const [reaches, noun] = over === "keys" ? [reachesKey, "key"] : [reachesPrincipal, "principal"];
  for (const subject of named?.(input as never) ?? []) {
    if (!reaches(token, subject)) throw forbidden(token, `does not reach the ${noun} ${quoted(subject)}`);
  }
}
