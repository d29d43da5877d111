import { idOf, subjectOf } from "@statekeel/machine";
import type { LogRecord, OpeningNote } from "@statekeel/schemas";

const PRINCIPALS_MAX = 1_000_000;

/** Undefined unless the record is a task's or an event's. */
function taskSubjectOf(record: LogRecord): { principal: string; owner: string } | undefined {
  const subject = subjectOf(record);
  return subject && subject.key === undefined && subject.taskId !== undefined ? subject : undefined;
}

/**
 * An import gives a task id to the principal of its first record. That is wrong if the true first one is
 * purged, or in a file of several principals, so there an export names the owner.
 */
export class OwnerNames {
  /** Principals by their ids. */
  readonly #names: Map<string, string>;
  readonly #seen = new Set<string>();
  /** The task ids that have lost an event. */
  readonly #holed = new Set<string>();

  constructor(
    private readonly opening: OpeningNote,
    private readonly selected: ReadonlyMap<string, string>,
  ) {
    this.#names = new Map(selected);
  }

  /** Whether lines that were written before all records were noted may lack an owner. */
  get incomplete(): boolean {
    return this.#holed.size > 0;
  }

  note(record: LogRecord): void {
    if (this.selected.size > 0) return;
    if (record.type === "Purged") for (const { of, id } of record.chains) if (of === "events") this.#holed.add(id);
    const subject = taskSubjectOf(record);
    if (!subject) return;
    const { principal } = subject;
    if (this.#seen.has(principal) || this.#seen.size >= PRINCIPALS_MAX) return;
    this.#seen.add(principal);
    this.#names.set(idOf(this.opening, principal), principal);
  }

  ownerOf(record: LogRecord): string | undefined {
    if (this.selected.size < 2 && !("id" in record && this.#holed.has(record.id))) return undefined;
    const subject = taskSubjectOf(record);
    const owner = subject && this.#names.get(subject.owner);
    return owner === subject?.principal ? undefined : owner;
  }
}
