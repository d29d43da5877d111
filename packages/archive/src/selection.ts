import { counted } from "@statekeel/base";
import {
  asNames,
  type Coverage,
  coversAll,
  idOf,
  isCredential,
  isUnder,
  namesIn,
  subjectOf,
} from "@statekeel/machine";
import type { LogRecord, OpeningNote } from "@statekeel/schemas";

export interface CoverageOptions {
  prefix?: string[];
  principal?: string[];
  credentials?: boolean;
}

export const coverageOf = ({ prefix, principal }: CoverageOptions): Coverage => ({
  prefix: asNames(prefix),
  principal: asNames(principal),
});

/** What the flags of an export or a replay select, and what each of them has matched so far. */
export class Selection {
  readonly cover: Coverage;
  /** The principals, by their ids in the store. */
  readonly owners: Map<string, string>;
  readonly #secretKinds: readonly string[] | undefined;
  readonly #unmatchedPrefixes: Set<string>;
  readonly #unmatchedOwners: Set<string>;
  readonly #credentials = new Set<string>();

  constructor(options: CoverageOptions, opening: OpeningNote) {
    this.cover = coverageOf(options);
    this.owners = new Map(namesIn(this.cover.principal).map((name) => [idOf(opening, name), name]));
    // The whole store is a backup. A part of it is usually for someone else.
    this.#secretKinds = this.whole || options.credentials ? undefined : opening.latestOnlyKinds;
    this.#unmatchedPrefixes = new Set(options.prefix);
    this.#unmatchedOwners = new Set(this.owners.keys());
  }

  get whole(): boolean {
    return coversAll(this.cover);
  }

  /** Whether a record that the store sent is kept. */
  keeps(record: LogRecord): boolean {
    const subject = subjectOf(record);
    if (this.#secretKinds && subject?.key !== undefined && isCredential(record, this.#secretKinds)) {
      this.#credentials.add(subject.key);
      return false;
    }
    if (subject?.key !== undefined) {
      for (const prefix of this.#unmatchedPrefixes)
        if (isUnder(prefix, subject.key)) this.#unmatchedPrefixes.delete(prefix);
    } else if (record.type === "Purged") {
      // What a purge left of a principal's chains is evidence too.
      for (const { id, owner } of [...record.tasks, ...record.chains]) this.#unmatchedOwners.delete(owner || id);
    } else if ("id" in record) {
      this.#unmatchedOwners.delete(subject?.owner ?? record.id);
    }
    return true;
  }

  /** What the user must be told once all records have passed. Throws if nothing matched. */
  conclude(): string[] {
    const unmatched = [
      ...Array.from(this.#unmatchedPrefixes, (prefix) => `--prefix ${prefix}`),
      ...Array.from(this.#unmatchedOwners, (owner) => `--principal ${this.owners.get(owner)}`),
    ];
    const { size } = this.#credentials;
    const remarks = [
      ...(unmatched.length > 0 ? [`Nothing matches ${unmatched.join(" or ")}.`] : []),
      ...(size > 0 ? [`Left out ${counted(size, "credential")}. To keep them, add --credentials.`] : []),
    ];
    if (this.whole || unmatched.length < namesIn(this.cover.prefix).length + this.owners.size) return remarks;
    throw Object.assign(new Error(`${remarks.join(" ")} Nothing was written.`), { code: "absent" });
  }
}
