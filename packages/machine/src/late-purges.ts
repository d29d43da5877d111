import { getOrCreate } from "@statekeel/base";
import type { LogRecord } from "@statekeel/schemas";
import type { MutableRows, RowKey } from "./core/table.ts";
import { ERASURE } from "./partition/erasure.ts";
import { SALT } from "./partition/rows.ts";
import { splitPurge } from "./purges/steps.ts";
import { fold, isPurged, rowsToFold, rowsToTestPurge } from "./records.ts";

/** Rows of which only one is kept. */
function onlyRow(kept: RowKey, salt: string): MutableRows {
  let value: unknown = null;
  return {
    get: <Row>(key: RowKey<Row>) => (key === kept ? value : key === SALT ? { salt } : null) as Row | null,
    set(key, row) {
      if (key === kept) value = row;
    },
  };
}

/** Tells, without a view, which records some later ones purged. An export needs it for the purges made while it ran. */
export class LatePurges {
  /** The records that purged something, under each row that they changed. */
  readonly #byRow = new Map<RowKey, LogRecord[]>();

  constructor(private readonly salt: string) {}

  get any(): boolean {
    return this.#byRow.size > 0;
  }

  note(record: LogRecord): void {
    if (!rowsToFold(record).includes(ERASURE)) return;
    // One victim at a time, so that testing a record folds no other's.
    for (const part of record.type === "Purged" ? splitPurge(record) : [record]) {
      const [rows, changed] = [onlyRow(ERASURE, this.salt), new Set<RowKey>()];
      fold(part, {
        get: rows.get,
        set: (key, row) => (key === ERASURE ? rows.set(key, row) : void changed.add(key)),
      });
      if (rows.get(ERASURE)?.lastPurgeAt === record.header.offset)
        for (const key of changed) getOrCreate(this.#byRow, key, () => []).push(part);
    }
  }

  takes(record: LogRecord): boolean {
    const [key] = rowsToTestPurge(record);
    const later = key && this.#byRow.get(key);
    if (!later) return false;
    const rows = onlyRow(key, this.salt);
    fold(record, rows);
    return later.some((purge) => {
      if (purge.header.offset > record.header.offset) fold(purge, rows);
      return isPurged(record, rows);
    });
  }
}
