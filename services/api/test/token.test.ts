import { isUnder } from "@statekeel/machine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { keyRangesReached, reachesKey } from "../src/access/token.ts";

const text = fc.string({ unit: fc.constantFrom("a", "b", "/", "-"), maxLength: 4 });

test("the spans of a list hold each key that the token reaches once, and no other", () => {
  const prefixes = fc.array(text.filter(Boolean), { maxLength: 4 });
  fc.assert(
    fc.property(prefixes, text, fc.array(text), (prefixes, start, keys) => {
      const token = { name: "t", access: "read", scope: { prefixes, principals: [] } };
      const spans = keyRangesReached(token, start);
      for (const key of [...keys, ...prefixes, start]) {
        const holding = spans.filter((span) => (span.alone ? key === span.start : key.startsWith(span.start)));
        expect(holding.length).toBe(key.startsWith(start) && reachesKey(token, key) ? 1 : 0);
      }
    }),
    { seed: 6, numRuns: 3000 },
  );
});

test.each([
  ["p/a1", "p/a1", true],
  ["p/a1", "p/a1/x", true],
  ["p/a1", "p/a10", false],
  ["p/a1/", "p/a1", false],
  ["p/a1/", "p/a1/x", true],
])("the prefix %s and the key %s", (prefix, key, reached) => {
  expect(isUnder(prefix, key)).toBe(reached);
});
