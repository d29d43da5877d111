import type { Purge } from "@statekeel/schemas";
import type { RowRange } from "../core/ranges.ts";
import { defineTable } from "../core/table.ts";

/** What one purge took from this partition. */
export interface PurgeRow {
  purge: Purge;
  /** Of its first step here. */
  offset: number;
  token: string;
  count: number;
  orphans: number;
}

export const purgeRows = defineTable<PurgeRow>(
  "g",
  { purge: "statekeel.Purge", offset: "long", token: "string", count: "long", orphans: "long" },
  { listed: true },
);

/** The purges before a cursor's, newest first. */
export function purgesBefore(id: string | undefined): RowRange<PurgeRow> {
  return { prefixes: [purgeRows.key("")], to: id, reverse: true, rowKey: purgeRows.key };
}
