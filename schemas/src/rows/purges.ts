import type { Purge } from "../records.ts";
import { defineTable } from "./table.ts";

/** What one purge took from this partition. */
export interface PurgeRow {
  purge: Purge;
  token: string;
  count: number;
  orphans: number;
}

export const purgeRows = defineTable<PurgeRow>(
  "g",
  { purge: "statekeel.Purge", token: "string", count: "long", orphans: "long" },
  { listed: true },
);

/** How far erasure has come. It is in the log, so that a sweep cut short by a crash is done again. */
export interface ErasureRow {
  /** The offset and time of the last record that killed others, or -1. */
  killedAt: number;
  killedTime: number;
  sweptUpTo: number;
  sweptTime: number;
  cleaned: boolean;
}

export const NOTHING_TO_ERASE: ErasureRow = {
  killedAt: -1,
  killedTime: 0,
  sweptUpTo: 0,
  sweptTime: 0,
  cleaned: true,
};

export const ERASURE = defineTable<ErasureRow>("#", {
  killedAt: "long",
  killedTime: "long",
  sweptUpTo: "long",
  sweptTime: "long",
  cleaned: "boolean",
}).key("");
