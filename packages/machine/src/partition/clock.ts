import { type ClockSet, type Correction, type Header, type Jump, SECONDS_MAX } from "@statekeel/schemas";
import type { Cutoff } from "../core/kind.ts";
import { defineTable, sortable } from "../core/table.ts";

/** The newest time in the partition, from which a new writer's clock goes on. */
export const CLOCK = defineTable<{ time: number }>("@", { time: "long" }).key("");

export type ClockHistory = Pick<ClockSet, "corrections" | "jumps">;

export const STEADY_CLOCK: ClockHistory = { corrections: [], jumps: [] };

export const CLOCK_HISTORY = defineTable<ClockHistory>("%", {
  corrections: { type: "array", items: "statekeel.Correction" },
  jumps: { type: "array", items: "statekeel.Jump" },
}).key("");

/** When a record was written. Its own time is wrong if the clock has since been found wrong. */
export function correctedTime(
  corrections: readonly Correction[],
  written: Pick<Header, "offset" | "time">,
): number {
  let { time } = written;
  for (const { from, to, shiftMs, above } of corrections)
    if (from <= written.offset && written.offset < to && time > above) time = Math.max(above, time + shiftMs);
  return time;
}

/** Where to stop in an index by the store's own times, which may have been written by a fast clock. */
export function writtenBefore({ before, corrections }: Cutoff): string {
  return sortable(corrections.reduce((time, { shiftMs }) => time + Math.max(0, -shiftMs), Number(before) * 1000));
}

/** A store that was off for a year looks like one whose clock is a year fast, and a wrong clock seldom lasts this long. */
export const JUMP_DOUBTED_MS = 86_400_000;

/** The time, less each jump after which the store has not yet run for `doubtedMs`. */
export function provenTime(now: number, jumps: readonly Jump[], doubtedMs = JUMP_DOUBTED_MS): number {
  let time = now;
  for (const { from, to } of jumps.toReversed()) {
    if (time - to >= doubtedMs) break;
    time = Math.min(time, from + Math.max(0, time - to));
  }
  return time;
}

/** Whether a user's `ts` or `updated_at` is a time at all. */
export function isDated(seconds: bigint): boolean {
  return seconds > 0n && seconds < SECONDS_MAX;
}

/** The second by which purges age a record: its own, or else that of its write. */
export function ageOf(
  seconds: bigint,
  written: Pick<Header, "offset" | "time">,
  corrections: readonly Correction[],
): bigint {
  return isDated(seconds) ? seconds : BigInt(Math.floor(correctedTime(corrections, written) / 1000));
}
