import { Problem } from "@statekeel/schemas";
import type { Keyring } from "./keyring.ts";
import { ANYONE, type Token } from "./token.ts";

/** The tokens as they are now. */
export interface Tokens {
  readonly value: Keyring;
  /** Looks at the file now, so that a token works from the moment that it is made. */
  refresh(): void;
}

/** A proxy may have joined two copies of the header with a comma. */
const BEARER = /^Bearer +([^\s,]+)/i;

export function secretIn(header: string | undefined): string | undefined {
  return BEARER.exec(header ?? "")?.[1];
}

/** Throws a `Problem` unless the header holds a known secret, or the store has no tokens. */
export function authenticate(tokens: Tokens | undefined, header: string | undefined): Token {
  if (!tokens) return ANYONE;
  const secret = secretIn(header);
  if (!secret)
    throw new Problem("unauthorized", 'This store needs a token. Send "Authorization: Bearer <secret>".');
  let token = tokens.value.find(secret);
  if (token) return token;
  tokens.refresh();
  token = tokens.value.find(secret);
  if (token) return token;
  throw new Problem("unauthorized", "The token is unknown, or was revoked. Make one with statekeel token create.");
}
