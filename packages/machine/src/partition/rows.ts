import { present } from "@statekeel/base";
import type { RowRange } from "../core/ranges.ts";
import { defineTable, type Rows, sortable } from "../core/table.ts";
import { VictimHashes } from "../core/victim-hashes.ts";

/** The store's salt, from the partition's first record. */
export const SALT = defineTable<{ salt: string }>("$", { salt: "string" }).key("");

/** A row for each term, so that the epoch at any offset can be looked up. */
export const termRows = defineTable<{ epoch: number }>("m", { epoch: "int" }, { listed: true });

/** The terms that began below an offset, the latest first. */
export function termsBelow(offset: number): RowRange<{ epoch: number }> {
  return { prefixes: [termRows.key("")], to: sortable(offset), reverse: true, rowKey: termRows.key };
}

/** The format of the partition's newest records. */
export const FORMAT = defineTable<{ format: number }>("^", { format: "int" }).key("");

export const victimHashesOf = (rows: Rows): VictimHashes => new VictimHashes(present(rows.get(SALT), "the salt"));
