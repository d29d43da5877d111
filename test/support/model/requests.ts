export const WRITES_REMEMBERED = 16;

/** The first answers to requests, by the record that they wrote. */
export class Requests {
  /** One entry for each write of a record, newest first. */
  readonly #writes = new Map<string, { id: string | undefined; answer: unknown }[]>();

  note(record: string, id: string | undefined, answer: unknown): void {
    this.#writes.set(record, [{ id, answer }, ...(this.#writes.get(record) ?? [])]);
  }

  firstAnswer(records: string[], id: string | undefined, depth = Number.POSITIVE_INFINITY) {
    if (!id) return undefined;
    const recent = records.flatMap((record) => this.#writes.get(record)?.slice(0, depth) ?? []);
    return recent.find((write) => write.id === id)?.answer;
  }

  /** Whether a repeat comes so late, after `more` further writes, that the contract allows either answer. */
  isTooLate(records: string[], id: string | undefined, more = 0): boolean {
    return !!this.firstAnswer(records, id) && !this.firstAnswer(records, id, WRITES_REMEMBERED - more);
  }

  forget(record: string): void {
    this.#writes.delete(record);
  }

  /** All but the record's latest write are purged. */
  keepLatest(record: string): void {
    this.#writes.set(record, this.#writes.get(record)?.slice(0, 1) ?? []);
  }

  clear(): void {
    this.#writes.clear();
  }
}
