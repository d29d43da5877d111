import type { LogRecord } from "@statekeel/schemas";
import type { Outcome } from "../commands.ts";

type WithoutHead<Record> = Record extends LogRecord ? Omit<Record, "head"> : never;

/** A record that has yet to be given its offset, its time and its command. */
export type Fact = WithoutHead<LogRecord>;

/** The facts to append, or else the outcome of a command that stores nothing. */
export type Decision = Fact[] | Outcome;
