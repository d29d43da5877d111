import type { TaskVersion } from "@statekeel/schemas";

/**
 * Each version of a task points to the one before it, and skips to the one whose ordinal is its own without the
 * lowest set bit. So any of n versions is at most about log2(n)^2 / 2 records from the latest.
 */

/** Of the offsets that the version before `ordinal` reaches by skips, those that `ordinal` reaches too. Oldest first. */
export function skipsBelow(skips: readonly number[], ordinal: number): readonly number[] {
  let kept = skips.length;
  for (let rest = ordinal; rest % 2 === 0; rest /= 2) kept--;
  return skips.slice(0, Math.max(0, kept));
}

/** The next version on the way from this one back to the ordinal `wanted`. */
export function stepBack(
  { skip, previous }: Pick<TaskVersion, "skip" | "previous">,
  ordinal: number,
  wanted: number,
): { offset: number; ordinal: number } {
  let lowestBit = 1;
  while (ordinal % (2 * lowestBit) === 0) lowestBit *= 2;
  return skip >= 0 && ordinal - lowestBit >= wanted
    ? { offset: skip, ordinal: ordinal - lowestBit }
    : { offset: previous, ordinal: ordinal - 1 };
}
