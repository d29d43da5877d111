import type { KeyVictim, Purged } from "@statekeel/schemas";
import { idOf, publicSalt } from "./ids.ts";
import { folderHashes } from "./prefixes.ts";

/** A purge's record is permanent, so it holds no names. These hashes let a watcher tell that it was touched. */
export class VictimHashes {
  readonly #publicSalt: { salt: string };

  constructor(private readonly salt: { salt: string }) {
    this.#publicSalt = publicSalt(salt);
  }

  digest(name: string): string {
    return idOf(this.#publicSalt, name);
  }

  ofKey(key: string): Pick<KeyVictim, "digest" | "folders"> {
    return { digest: this.digest(key), folders: folderHashes(this.salt, key) };
  }
}

export function emptyPurge(): Omit<Purged, "header"> {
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
