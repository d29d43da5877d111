import type { RowKey } from "./table.ts";

/** The entries of a view's index that begin with one of `prefixes`, merged in the UTF-8 order of what follows it. */
export interface IndexRange {
  prefixes: readonly string[];
  /** Included. */
  from?: string | undefined;
  /** Excluded. */
  to?: string | undefined;
  reverse?: boolean;
}

/** A range whose entries each stand for a row. */
export interface RowRange<Row> extends IndexRange {
  /** Takes what follows the prefix. */
  rowKey(sortKey: string): RowKey<Row>;
}

/** Appended to a sort key, gives the lowest one above it. */
export const JUST_AFTER = "\0";
