import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** A seed fixes the order of faults and what each client asks. It cannot fix how they interleave. */
export function seeded(seed: number) {
  const generator = xoroshiro128plus(seed);
  const between = (min: number, max: number): number => uniformInt(generator, min, max);
  // The first values of neighbouring seeds are alike.
  for (let skipped = 0; skipped < 20; skipped++) between(0, 1);
  return {
    between,
    pick: <T>(items: T[]): T => items[between(0, items.length - 1)],
    oneIn: (odds: number) => between(1, odds) === 1,
  };
}

export type Random = ReturnType<typeof seeded>;
