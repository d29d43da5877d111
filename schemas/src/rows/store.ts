import { defineTable, sortable } from "./table.ts";

/** The store's salt, from the partition's first record. */
export const SALT = defineTable<{ salt: string }>("$", { salt: "string" }).key("");

/** A row for each term, so that the epoch at any offset can be looked up. */
export const termRows = defineTable<{ epoch: number }>("m", { epoch: "int" }, { listed: true });

export const termAt = (offset: number): string => sortable(offset);
