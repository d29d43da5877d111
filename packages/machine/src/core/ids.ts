import { hash } from "node:crypto";
import { getOrCreate } from "@statekeel/base";
import type { Identity } from "@statekeel/schemas";

/** 132 bits, in base64url. */
export const ID_LENGTH = 22;

/** Names a key, a task or a principal without holding its text. Part of the stored format. */
export function idOf(identity: Pick<Identity, "salt">, text: string): string {
  return shortHash(identity.salt + text);
}

/** A salt that tenants may know. The ids in the log cannot be worked out from it. Part of the stored format. */
export function publicSalt({ salt }: Pick<Identity, "salt">): Pick<Identity, "salt"> {
  return { salt: shortHash(`public ${salt}`) };
}

/** A short, fixed-length stand-in for text. */
export function shortHash(text: string): string {
  return hash("sha256", text, "base64url").slice(0, ID_LENGTH);
}

const PRINCIPALS_CACHED = 4096;

/** `idOf` for one store. */
export class Ids {
  readonly #principals = new Map<string, string>();

  constructor(private readonly identity: Pick<Identity, "salt">) {}

  of(name: string): string {
    return idOf(this.identity, name);
  }

  /** Cached, because principals are few and recur. */
  ofPrincipal(principal: string): string {
    if (this.#principals.size > PRINCIPALS_CACHED) this.#principals.clear();
    return getOrCreate(this.#principals, principal, () => this.of(principal));
  }
}
