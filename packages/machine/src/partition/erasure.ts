import type { LogRecord } from "@statekeel/schemas";
import { defineTable, type MutableRows } from "../core/table.ts";

/** Raise this when a record that earlier versions kept is found to be purged. Every partition is then swept again. */
export const SWEEP_RULES = 1;

/** How far erasure has come. It is in the log, so that a sweep cut short by a crash is done again. */
export interface ErasureRow {
  /** The offset and time of the last record that purged others, or -1. */
  lastPurgeAt: number;
  lastPurgeTime: number;
  /** The offset of the last step of a purge that took something, or -1. */
  lastStepAt: number;
  /** No purge has taken a record from this offset on. */
  purgedBelow: number;
  sweptUpTo: number;
  sweptTime: number;
  cleaned: boolean;
}

export const NOTHING_TO_ERASE: ErasureRow = {
  lastPurgeAt: -1,
  lastPurgeTime: 0,
  lastStepAt: -1,
  purgedBelow: 0,
  sweptUpTo: 0,
  sweptTime: 0,
  cleaned: true,
};

export const ERASURE = defineTable<ErasureRow>("#", {
  lastPurgeAt: "long",
  lastPurgeTime: "long",
  lastStepAt: "long",
  purgedBelow: "long",
  sweptUpTo: "long",
  sweptTime: "long",
  cleaned: "boolean",
}).key("");

export function updateErasure(rows: MutableRows, change: Partial<ErasureRow>): void {
  rows.set(ERASURE, { ...(rows.get(ERASURE) ?? NOTHING_TO_ERASE), ...change });
}

export function notePurge({ header }: LogRecord, rows: MutableRows): void {
  updateErasure(rows, { lastPurgeAt: header.offset, lastPurgeTime: header.time });
}
