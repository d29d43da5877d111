import { narrowPurge, victimsIn } from "@statekeel/machine";
import type { LogRecord } from "@statekeel/schemas";

/** Keeps, of the purges in a replay of a part, only what they took from that part. */
export class OwnPurges {
  /** Of the part's principals, and of each key and task that has passed. */
  readonly #ids: Set<string>;

  constructor(principalIds: Iterable<string>) {
    this.#ids = new Set(principalIds);
  }

  /** Takes the records in order. Gives the one to keep in place of this, if any. */
  narrow(record: LogRecord): LogRecord | undefined {
    const isOwn = ({ id, owner = id }: { id: string; owner?: string }): boolean =>
      this.#ids.has(id) || this.#ids.has(owner);
    if (record.type === "ChainRestarted" || record.type === "ChainTrace") return isOwn(record) ? record : undefined;
    if ("id" in record) this.#ids.add(record.id);
    if (record.type !== "Purged") return record;

    const own = narrowPurge(record, isOwn);
    return victimsIn(own).length > 0 ? own : undefined;
  }
}
