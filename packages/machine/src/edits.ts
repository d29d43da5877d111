import type { LogRecord } from "@statekeel/schemas";
import { type RowCache, weightOf } from "./core/row-cache.ts";
import { idIn, type MutableRows, type RowKey, tableOf } from "./core/table.ts";
import { CLOCK } from "./partition/clock.ts";
import { fold } from "./records.ts";

export interface Changes {
  /** Null removes the row. */
  rows: [key: string, value: Buffer | null][];
  added: string[];
  removed: string[];
}

/** `before` is undefined for a row that was replaced unseen, which only a table without `indexEntries` allows. */
interface Edit {
  before: unknown;
  after: unknown;
}

/** The net effect of some records on the rows. A row written many times is encoded once. */
export class Edits {
  readonly #edits = new Map<RowKey, Edit>();
  #time = 0;
  /** Whether the clock was set, and so may have gone back. */
  #clockSet = false;
  /** Roughly what the changed rows hold. */
  bytes = 0;

  /** Folds a record into `rows`, which must hold `rowsToFold(record)`, and notes what changed. */
  fold(record: LogRecord, rows: RowCache): void {
    const noting: MutableRows = {
      get: (key) => rows.get(key),
      set: (key, row) => this.#note(key, { before: rows.set(key, row), after: row }),
    };
    fold(record, noting);
    this.#clockSet ||= record.type === "ClockSet";
    this.#time = record.type === "ClockSet" ? record.header.time : Math.max(this.#time, record.header.time);
  }

  /** Moves the partition's clock on. Call it after the last `fold`, with `CLOCK` loaded. */
  tick(rows: RowCache): void {
    const after = { time: this.#clockSet ? this.#time : Math.max(this.#time, rows.get(CLOCK)?.time ?? 0) };
    this.#note(CLOCK, { before: rows.set(CLOCK, after), after });
  }

  /** Takes over the edits of the records that come next. */
  absorb(later: Edits): void {
    for (const [key, edit] of later.#edits) this.#note(key, edit);
  }

  /** Undefined for a row that these records left alone. */
  after<Row>(key: RowKey<Row>): Row | null | undefined {
    return this.#edits.get(key)?.after as Row | null | undefined;
  }

  /** The index follows from the rows. */
  changes(): Changes {
    const changes: Changes = { rows: [], added: [], removed: [] };
    for (const [key, { before, after }] of this.#edits) {
      const { encode, indexEntries, listed } = tableOf(key);
      changes.rows.push([key, after === null ? null : encode(after)]);
      if (listed && after === null) changes.removed.push(key);
      else if (listed && !before) changes.added.push(key);
      if (!indexEntries) continue;
      const had = before === null ? [] : indexEntries(before, idIn(key));
      const has = after === null ? [] : indexEntries(after, idIn(key));
      for (const entry of had) if (!has.includes(entry)) changes.removed.push(entry);
      for (const entry of has) if (!had.includes(entry)) changes.added.push(entry);
    }
    return changes;
  }

  #note(key: RowKey, edit: Edit): void {
    const earlier = this.#edits.get(key);
    if (earlier) {
      earlier.after = edit.after;
    } else {
      this.#edits.set(key, edit);
      this.bytes += weightOf(key, edit.after);
    }
  }
}
