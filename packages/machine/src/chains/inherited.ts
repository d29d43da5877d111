import type { ChainKind, Hole, Link } from "@statekeel/schemas";
import { idOf } from "../core/ids.ts";
import { defineTable, type RowKey } from "../core/table.ts";
import { HOLES, LINKS } from "./rows.ts";

/**
 * An import cannot tell whose a wholly purged chain was, nor so which partition is its own. Every partition
 * keeps it under the id that it had in the other store, and its own adopts it when its name is next used.
 */
export interface InheritedRow {
  holes: Hole[];
  ended: Link[];
}

export const inheritedRows = defineTable<InheritedRow>(
  "n",
  { holes: HOLES, ended: LINKS },
  { weight: (row) => 300 * row.holes.length },
);

/** The salts of those ids. */
export const INHERITED_SALTS = defineTable<{ salts: string[] }>("&", {
  salts: { type: "array", items: "string" },
}).key("");

/** The ids that a task id or a principal had in the stores that this one inherited from. */
export function inheritedIds(row: { salts: string[] } | null | undefined, name: string): string[] {
  return row?.salts.map((salt) => idOf({ salt }, name)) ?? [];
}

export const inheritedKey = (of: ChainKind, id: string): RowKey<InheritedRow> => inheritedRows.key(of[0] + id);
