import { type LocalRevision, NO_REVISION, UNKNOWN_REVISION } from "@statekeel/machine";
import type { Identity } from "@statekeel/schemas";

/** Revisions as callers see them. Each begins with the store's id, so that one from another store matches nothing here. */
export class Revisions {
  readonly #prefix: string;

  constructor({ store }: Identity) {
    this.#prefix = `${store.slice(0, 8)}-`;
  }

  format(localRevision: LocalRevision): string {
    return localRevision === NO_REVISION ? "" : this.#prefix + localRevision;
  }

  /** Takes a revision bare, or in quotes as `ETag` has it. */
  parse(revision: string): LocalRevision {
    const bare = revision[0] === '"' ? revision.replace(/^"(.*)"$/, "$1") : revision;
    if (bare === "") return NO_REVISION;
    return (bare.startsWith(this.#prefix) && bare.slice(this.#prefix.length)) || UNKNOWN_REVISION;
  }
}
