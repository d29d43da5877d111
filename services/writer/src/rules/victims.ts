import { present } from "@statekeel/base";
import {
  folderHashes,
  idOf,
  type KeyVictim,
  NO_REQUESTS,
  type Purged,
  publicSalt,
  type Rows,
  SALT,
} from "@statekeel/schemas";

/** A purge's record is permanent, so it holds no names. These hashes let a watcher tell that it was touched. */
export class Victims {
  readonly #salt: { salt: string };
  readonly #publicSalt: { salt: string };

  constructor(rows: Rows) {
    this.#salt = present(rows.get(SALT), "the salt");
    this.#publicSalt = publicSalt(this.#salt);
  }

  digest(name: string): string {
    return idOf(this.#publicSalt, name);
  }

  key(key: string, fate: Pick<KeyVictim, "id" | "bound" | "whole" | "counted">, requests = NO_REQUESTS): KeyVictim {
    return { ...fate, digest: this.digest(key), folders: folderHashes(this.#salt, key), requests };
  }
}

export function emptyPurge(): Omit<Purged, "head"> {
  return {
    type: "Purged",
    purge: null,
    count: 0,
    orphans: 0,
    keys: [],
    tasks: [],
    chains: [],
    bound: 0,
    previous: -1,
  };
}
