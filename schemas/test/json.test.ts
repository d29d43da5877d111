import fc from "fast-check";
import { expect, test } from "vitest";
import { parseEnvelope, parseRequest, RawJson } from "../src/json/parse.ts";
import { serialize } from "../src/json/serialize.ts";
import { Problem } from "../src/problem.ts";

const succeeds = (work) => {
  try {
    work();
    return true;
  } catch (error) {
    if (error instanceof Problem || error instanceof SyntaxError) return false;
    throw error;
  }
};

const json = fc
  .tuple(fc.jsonValue({ stringUnit: "binary" }), fc.constantFrom("", " ", "\t\r\n"))
  .map(([value, indent]) => JSON.stringify(value, null, indent));

test("an envelope is cut out of a request byte for byte", () => {
  const property = fc.property(json, (text) => {
    const envelope = `{ "state" :${text}\n}`;
    const { state } = parseRequest(Buffer.from(`{"key":"k","state": ${envelope} ,"seq":1}`));
    expect(state.bytes.toString()).toBe(envelope);
    expect(state.members.state === null).toBe(text === "null");
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("the scanner accepts exactly what JSON.parse does", () => {
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...'"\\,:[]{}0-+.eEu tn\n\x00\x1f\x7f!#é', ""));
  const property = fc.property(json, edit, (text, [place, removed, inserted]) => {
    const characters = [...text];
    characters.splice(place % (characters.length + 1), removed, inserted);
    const body = `{"x":${characters.join("")}}`;
    expect(succeeds(() => parseEnvelope(Buffer.from(body)))).toBe(succeeds(() => JSON.parse(body)));
  });
  fc.assert(property, { seed: 2, numRuns: 10_000 });
});

test("every byte is judged alike at every place in a string", () => {
  for (let byte = 0; byte < 128; byte++) {
    for (let before = 0; before < 9; before++) {
      const body = `{"x":"${"a".repeat(before)}${String.fromCharCode(byte)}é bbbbbbb"}`;
      expect(succeeds(() => parseEnvelope(Buffer.from(body)))).toBe(succeeds(() => JSON.parse(body)));
    }
  }
});

test("strings and integers survive parse and serialize", () => {
  const property = fc.property(
    fc.string({ unit: "binary" }),
    fc.bigInt(-(2n ** 64n), 2n ** 64n),
    (text, integer) => {
      const value = { text, list: [integer, null, true, 1.5], nested: { [`_${text}`]: {} } };
      expect(parseRequest(Buffer.from(serialize(value)))).toEqual(value);
    },
  );
  fc.assert(property, { seed: 3 });
  expect(String(serialize({ a: [new RawJson(Buffer.from("1.0"))], b: undefined }))).toBe('{"a":[1.0]}');
});

test("the limit of nesting is exact, and the same whatever carries the envelope", () => {
  const nested = (depth) => `{"state":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
  for (const parse of [parseEnvelope, (bytes) => parseRequest(Buffer.from(`{"ops":[{"state":${bytes}}]}`))]) {
    expect([512, 513].map((depth) => succeeds(() => parse(Buffer.from(nested(depth)))))).toEqual([true, false]);
  }
});
