import { expect, test } from "vitest";
import { checkExtracted } from "../../src/store/values.ts";

test("a path that misses an envelope is a mapping error, and an answer without one is absent", () => {
  expect(() => checkExtracted(undefined, { data: { seq: 1, state: {} } }, "store.http.get")).toThrow(
    /store.http.get.value finds nothing/,
  );
  expect(checkExtracted(undefined, { found: false }, "store.http.get")).toBeUndefined();
});
