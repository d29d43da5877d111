import fc from "fast-check";
import { expect, test } from "vitest";
import { differences } from "../src/json/differences.ts";
import { membersOf } from "../src/json/members.ts";

test("a value's members are those that JSON.parse finds, however it is spaced", () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.constantFrom(0, 2), (object, indent) => {
      const text = JSON.stringify(object, null, indent);
      expect(membersOf(text).map(({ name, json }) => [name, JSON.parse(json)])).toEqual(
        Object.entries(JSON.parse(text)),
      );
    }),
    { seed: 10 },
  );
});

test("differences name their places, and keep numbers as they were written", () => {
  const before = '{"n":1.0,"list":["a","c"],"a b":{"big":9007199254740993},"gone":null}';
  const after = '{"list":["a","b","c"], "a b":{"big":9007199254740992},"n":1}';
  expect([...differences(before, after)]).toEqual([
    { path: "n", before: "1.0", after: "1" },
    { path: "list[1]", before: undefined, after: '"b"' },
    { path: '["a b"].big', before: "9007199254740993", after: "9007199254740992" },
    { path: "gone", before: "null", after: undefined },
  ]);
  expect([...differences('{"a":[1],"b":2}', '{"b":2,"a":[ 1 ]}')]).toEqual([]);
});
