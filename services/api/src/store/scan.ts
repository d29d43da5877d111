import { compareUtf8 } from "@statekeel/base";
import { type IndexRange, idIn, JUST_AFTER, type RowKey, type RowRange } from "@statekeel/machine";
import type { Caller } from "./caller.ts";
import type { LockTest } from "./import-lock.ts";
import type { PartitionReader } from "./partition-reader.ts";

/** How many index entries or rows one query takes, so that a long list holds Redis up for no one. */
export const STEP = 500;

/** Reads of one partition behind one barrier: each sees every write that was acknowledged before it. */
export class Scan {
  constructor(
    readonly reader: PartitionReader,
    readonly end: number,
    readonly caller: Caller,
  ) {}

  static async begin(reader: PartitionReader, caller: Caller, isLocked: LockTest): Promise<Scan> {
    return new Scan(reader, await reader.end(caller, isLocked), caller);
  }

  /** From one state of the view. */
  rows<Row>(keys: readonly RowKey<Row>[]): Promise<(Row | null)[]> {
    return this.reader.rows(keys, this.end, this.caller);
  }

  async count({ prefixes, from, to }: IndexRange): Promise<number> {
    const ranges = prefixes.map((prefix) => ({ prefix, from, to, limit: "count" as const }));
    return ((await this.reader.scan(ranges, this.end, this.caller)) as number[]).reduce(
      (sum, count) => sum + count,
      0,
    );
  }

  /** The first sort keys under each of a range's prefixes, in one query. */
  firstUnderEach({ prefixes, from, to, reverse = false }: IndexRange, limit: number): Promise<string[][]> {
    const ranges = prefixes.map((prefix) => ({ prefix, from, to, reverse, limit }));
    return this.reader.scan(ranges, this.end, this.caller) as Promise<string[][]>;
  }

  /** The first sort keys of a range, from one state of the view, so that an entry which moves between its prefixes is not missed. */
  async first(range: IndexRange, limit: number): Promise<string[]> {
    const { prefixes, reverse } = range;
    const all = (await this.firstUnderEach(range, limit)).flat();
    if (prefixes.length > 1) all.sort((a, b) => compareUtf8(a, b) * (reverse ? -1 : 1));
    return all.slice(0, limit);
  }

  /** All of a range's sort keys in order, a step at a time. */
  async *sortKeys(range: IndexRange, step = STEP): AsyncGenerator<string[]> {
    for (let rest = range; ; ) {
      const sortKeys = await this.first(rest, step);
      if (sortKeys.length > 0) yield sortKeys;
      if (sortKeys.length < step) return;
      rest = range.reverse ? { ...rest, to: sortKeys.at(-1) } : { ...rest, from: sortKeys.at(-1) + JUST_AFTER };
    }
  }

  /** The same with their rows, which are read later than the index and so may have changed. */
  async *entries<Row>(range: RowRange<Row>, step = STEP): AsyncGenerator<IndexedRow<Row>[]> {
    for await (const sortKeys of this.sortKeys(range, step)) {
      const keys = sortKeys.map(range.rowKey);
      const found: IndexedRow<Row>[] = [];
      for (const [at, row] of (await this.rows(keys)).entries())
        if (row) found.push({ sortKey: sortKeys[at] as string, id: idIn(keys[at] as RowKey), row });
      yield found;
    }
  }
}

export interface IndexedRow<Row> {
  sortKey: string;
  /** Within its table. */
  id: string;
  row: Row;
}
