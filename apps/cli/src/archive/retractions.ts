import { killsPrevious } from "@statekeel/projector";
import type { LogRecord } from "@statekeel/schemas";
import { CHUNK_SLOTS, seqAt } from "@statekeel/schemas";

/** The records that purges killed while an export ran. It may already have written some of them. */
export class Retractions {
  /** Each key, task id or place in a chain, with the offset below which its records are dead. */
  readonly #bounds = new Map<string, number>();

  get any(): boolean {
    return this.#bounds.size > 0;
  }

  note(record: LogRecord): void {
    const raise = (name: string, bound: number): unknown =>
      this.#bounds.set(name, Math.max(bound, this.#bounds.get(name) ?? 0));
    if (record.type === "StateVersion" && killsPrevious(record)) raise(`s${record.id}`, record.floor);
    if (record.type !== "Purged") return;
    for (const { id, bound } of record.keys) raise(`s${id}`, bound);
    for (const { id } of record.tasks) raise(`t${id}`, record.head.offset);
    for (const { of, id, chunk, slots } of record.chains) {
      for (let slot = 0; slot < CHUNK_SLOTS; slot++)
        if (slots & (1 << slot)) raise(`${of}${id}${seqAt(chunk, slot)}`, record.head.offset);
    }
  }

  takes(record: LogRecord): boolean {
    const below = (name: string): boolean => record.head.offset < (this.#bounds.get(name) ?? 0);
    switch (record.type) {
      case "StateVersion":
        return below(`s${record.id}`);
      case "TaskVersion":
        return below(`t${record.id}`);
      case "EventVersion":
        return below(`t${record.id}`) || below(`events${record.id}${record.event.seq}`);
      default:
        return record.type === "CallMade" && below(`calls${record.id}${record.call.seq}`);
    }
  }
}
