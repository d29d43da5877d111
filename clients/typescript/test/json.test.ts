import fc from "fast-check";
import { expect, test } from "vitest";
import { FrameReader } from "../src/frames.ts";
import { parseJson, RawJson, stringifyJson } from "../src/json.ts";

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, 0.1234567890123456, "1234567890123456789", '\\"', "\\", "\ud83d"),
    fc.string(),
    fc.integer(),
    fc.bigInt({ min: 2n ** 53n, max: 2n ** 70n }).chain((big) => fc.constantFrom(big, -big)),
    fc.array(tie("value")),
    fc.dictionary(fc.oneof(fc.string(), fc.constantFrom("__proto__", "state", "document")), tie("value"), {
      noNullPrototype: true,
    }),
  ),
}));

test("any value comes back as it was, large integers included", () => {
  fc.assert(
    fc.property(value, (any) => void expect(parseJson(stringifyJson(any))).toEqual(any)),
    { seed: 7, numRuns: 500 },
  );
});

test("envelopes and documents are cut out and put back byte for byte", () => {
  fc.assert(
    fc.property(value, (any) => {
      const json = stringifyJson(any);
      const text = `{"keys":[{"seq":9007199254740993,"state":{ "state" : ${json}, "n":1.0}}],"state":"x","document":${json}}`;
      const parsed = parseJson(text, true);
      expect([parsed.keys[0].seq, parsed.state, parsed.document.text]).toEqual([9007199254740993n, "x", json]);
      expect(stringifyJson(parsed)).toBe(text);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("a long string of escapes is read, and a RawJson must be one value", () => {
  const text = '"'.repeat(3e6);
  expect(parseJson(stringifyJson([text, 2n ** 60n]))[0] === text).toBe(true);
  expect(() => new RawJson('{"state":"SECRET"},"key":"other"')).toThrow(
    /^It is not one JSON value at position 18\.$/,
  );
});

test("frames are read however their bytes are split", () => {
  fc.assert(
    fc.property(fc.array(fc.string({ unit: "grapheme" })), fc.integer({ min: 1, max: 40 }), (bodies, size) => {
      const bytes = Buffer.from(
        bodies.map((body, at) => `${at} 200 ${Buffer.byteLength(body)} r\n${body}`).join(""),
      );
      const read = [];
      const reader = new FrameReader((index, { body }) => read.splice(index, 0, body));
      for (let at = 0; at < bytes.length; at += size) reader.feed(bytes.subarray(at, at + size));
      expect(read).toEqual(bodies);
    }),
    { seed: 7 },
  );
});
