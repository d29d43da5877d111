import { decodeRow, type MutableRows, type RowKey, tableOf } from "./table.ts";

const ROW_OVERHEAD_BYTES = 400;

/**
 * Decoded rows, absent ones included, in two generations. Using a row makes it young, and `rotate`
 * forgets those that went unused for a whole generation. Nothing is forgotten at any other time.
 */
export class RowCache implements MutableRows {
  #young = new Map<string, unknown>();
  #old = new Map<string, unknown>();
  #youngBytes = 0;

  constructor(private readonly generationBytes: number) {}

  /** Undefined if the row is not loaded. */
  peek<Row>(key: RowKey<Row>): Row | null | undefined {
    let row = this.#young.get(key) as Row | null | undefined;
    if (row === undefined) {
      row = this.#old.get(key) as Row | null | undefined;
      if (row !== undefined) this.set(key, row);
    }
    return row;
  }

  get<Row>(key: RowKey<Row>): Row | null {
    const row = this.peek(key);
    if (row === undefined) throw new Error(`bug: a row of table ${key[0]} was used before it was loaded`);
    return row;
  }

  /** Returns the row that it replaces, if that was used in this generation. */
  set<Row>(key: RowKey<Row>, row: Row | null): Row | null | undefined {
    const before = this.#young.get(key) as Row | null | undefined;
    this.#youngBytes += weightOf(key, row) - weightOf(key, before);
    this.#young.set(key, row);
    return before;
  }

  /** Those of `keys` that are not loaded, each once. */
  missing(keys: readonly RowKey[]): RowKey[] {
    const missing = keys.filter((key) => this.peek(key) === undefined);
    return missing.length > 1 ? [...new Set(missing)] : missing;
  }

  fill(keys: readonly RowKey[], values: readonly (Buffer | null)[]): void {
    for (const [index, key] of keys.entries()) this.set(key, decodeRow(key, values[index]));
  }

  /** Begins a new generation if this one is full, and says whether it did. */
  rotate(): boolean {
    if (this.#youngBytes < this.generationBytes) return false;
    this.#old = this.#young;
    this.#young = new Map();
    this.#youngBytes = 0;
    return true;
  }
}

export function weightOf<Row>(key: RowKey<Row>, row: Row | null | undefined): number {
  if (row === undefined) return 0;
  return ROW_OVERHEAD_BYTES + (row === null ? 0 : tableOf(key).weight(row));
}
