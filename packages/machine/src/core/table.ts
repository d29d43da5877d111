import { compileAvro, encodeAvro } from "@statekeel/schemas";

/** A row's name in its view: its table's letter, then an id. The type parameter says what it holds. */
export type RowKey<Row = unknown> = string & { readonly row?: Row };

/** Rows that were loaded beforehand, so that rules and folds need not wait. */
export interface Rows {
  /** Null if there is no such row. Asking for a row that was not loaded is a bug, and throws. */
  get<Row>(key: RowKey<Row>): Row | null;
}

/** Rows are values: a change replaces the row, and never alters the object that `get` gave. */
export interface MutableRows extends Rows {
  set<Row>(key: RowKey<Row>, row: Row | null): void;
}

export interface Table<Row> {
  key(id: string): RowKey<Row>;
  encode(row: Row): Buffer;
  decode(bytes: Buffer): Row;
  /** The row's entries in the view's ordered index. Folds set rows, and the index follows. */
  indexEntries?(row: Row, id: string): string[];
  /** Whether the row's key is itself in the index, so that rows can be found in order. */
  listed?: boolean;
  /** Roughly how many bytes of memory the row holds beyond a small fixed part. */
  weight(row: Row): number;
}

const tables = new Map<string, Table<never>>();

const indexLetters = new Set<string>();

/** Takes the letter with which the entries of one index begin. All of a view's share one sorted set. */
export function defineIndex(letter: string): string {
  if (indexLetters.has(letter)) throw new Error(`bug: two indexes use the letter ${letter}`);
  indexLetters.add(letter);
  return letter;
}

export function defineTable<Row>(
  letter: string,
  fields: Record<keyof Row, unknown>,
  traits: Partial<Pick<Table<Row>, "indexEntries" | "listed" | "weight">> = {},
): Table<Row> {
  if (tables.has(letter)) throw new Error(`bug: two tables use the letter ${letter}`);
  if (traits.listed) defineIndex(letter);
  const type = compileAvro(recordSchema(fields));
  // A command asks for its key several times running, and a map need not hash the same string again.
  let [lastId, lastKey] = ["", letter];
  const table: Table<Row> = {
    key(id) {
      if (id !== lastId) {
        lastId = id;
        lastKey = letter + id;
      }
      return lastKey;
    },
    encode: (row) => encodeAvro(type, row),
    decode: (bytes) => type.fromBuffer(bytes),
    weight: () => 0,
    ...traits,
  };
  tables.set(letter, table as Table<never>);
  return table;
}

export function recordSchema(fields: object): object {
  return { type: "record", fields: Object.entries(fields).map(([name, type]) => ({ name, type })) };
}

export const idIn = (key: RowKey): string => key.slice(1);

export function tableOf<Row>(key: RowKey<Row>): Table<Row> {
  return tables.get(key[0] as string) as unknown as Table<Row>;
}

export function decodeRow<Row>(key: RowKey<Row>, bytes: Buffer | null | undefined): Row | null {
  return bytes ? tableOf(key).decode(bytes) : null;
}

/** Text that sorts as the integer does: its number of hex digits, then those. */
export function sortable(integer: bigint | number): string {
  const digits = integer.toString(16);
  return String.fromCharCode(0x40 + digits.length) + digits;
}

/** What follows the `sortable` integer at the start of `text`. */
export function afterSortable(text: string): string {
  return text.slice(text.charCodeAt(0) - 0x40 + 1);
}
