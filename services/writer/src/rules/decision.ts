import type { Head, LogRecord, RowKey } from "@statekeel/schemas";
import type { Outcome } from "../commands.ts";

type WithoutHead<Record> = Record extends LogRecord ? Omit<Record, "head"> & { head?: Head } : never;

/** A record that has yet to be given its offset, its time and its command. An imported one brings a head, whose time and token it keeps. */
export type Fact = WithoutHead<LogRecord>;

/** The facts to append, or else the outcome of a command that stores nothing. */
export type Decision = Fact[] | Outcome;

/** Where and when the first fact of a decision will land. */
export type Next = Pick<Head, "offset" | "epoch" | "time">;

export const NOTHING_STORED: Outcome = { kind: "stored", versions: [] };

/** Rows as far as they are loaded: undefined for one that is not yet. */
export interface Peek {
  peek<Row>(key: RowKey<Row>): Row | null | undefined;
}

export function sameFields<Fields extends object>(a: Fields, b: Fields): boolean {
  return (Object.keys(a) as (keyof Fields)[]).every((field) => a[field] === b[field]);
}
