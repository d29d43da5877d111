import fc from "fast-check";
import { applyPatch as applyByLibrary } from "rfc6902";
import { expect, onTestFinished, test, vi } from "vitest";
import { parsePatch } from "../src/json/parse.ts";
import { applyPatch } from "../src/json/patch.ts";
import { operationOf } from "../src/json/patch-operations.ts";
import { JSON_DEPTH_MAX } from "../src/limits.ts";

/** The text that a patch makes, or its fault. */
function patched(json: string, patch: string | object[], bytesMax = 1e6): string {
  const text = typeof patch === "string" ? patch : JSON.stringify(patch);
  const operations = parsePatch(Buffer.from(text)).items.map(operationOf);
  if (operations.some((operation) => typeof operation === "string")) return "malformed";
  const result = applyPatch(Buffer.from(json), operations, bytesMax);
  return result.fault ?? String(result.bytes);
}

const NAMES = ["a", "b", "state", "", "a/b", "~", "~1", "0", "-", "é", 'q"\\', "]},"];
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4, depthSize: "large" },
    fc.constantFrom(null, true, 0, 1, -1.5, "", "1", '"]},[{\\', `${"long ".repeat(110)}\\"\\`),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom(...NAMES), tie("value"), { maxKeys: 4, noNullPrototype: true }),
    fc.constantFrom(255, 256, 257, 600).map((length) => Array.from({ length }, (_, at) => (at % 50 ? at : [at]))),
  ),
}));

const isContainer = (node) => typeof node === "object" && node !== null;
const escaped = (token: string) => `/${token.replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** Follows dice down a document, mostly to what is there. `fits` says whether RFC 6901 and 6902 allow an add at the place. */
function placeIn(document, dice: number[]) {
  let [node, pointer, fits] = [document, "", true];
  for (const die of dice) {
    if (!isContainer(node) && die % 8 > 0) break;
    const own = isContainer(node) ? Object.keys(node) : [];
    const isArray = Array.isArray(node);
    const others = isArray ? ["-", "-", `${own.length}`, `${own.length + 1}`, "01", "-1", "255", "256"] : NAMES;
    const among = die % 4 > 0 && own.length > 0 ? own : others;
    const token = among[(die >> 3) % among.length];
    fits = isArray ? token === "-" || token === `${own.length}` || own.includes(token) : isContainer(node);
    node = own.includes(token) ? node[token] : undefined;
    pointer += escaped(token);
  }
  return { node, pointer, fits };
}

/**
 * An operation for this document, and the document after it or else the fault. The library makes each change. It is lax
 * about places that are not there, and cannot replace the root, so those follow the RFC here.
 */
function stepIn(document, { op, to, from: fromDice, brought, equal }) {
  const source = placeIn(document, fromDice);
  const holder = { root: structuredClone(document) };
  const change = (verb: string, path: string, value?) =>
    applyByLibrary(holder, [{ op: verb, path: `/root${path}`, value }])[0];
  // The RFC defines a move as a remove and then an add.
  const isMoved = op === "move" && source.node !== undefined && source.pointer !== "";
  if (isMoved) change("remove", source.pointer);
  const { node, pointer: path, fits } = placeIn(holder.root, to);
  const value = op === "test" && equal && node !== undefined ? node : brought;
  const operation = { op, path, from: source.pointer, value };
  if ((op === "remove" && path === "") || (op === "move" && path.startsWith(`${source.pointer}/`)))
    return { operation, fault: "malformed" };
  const hasSource = op === "move" || op === "copy";
  if (hasSource && source.node === undefined) return { operation, fault: "conflict" };
  if (hasSource || op === "add" ? !fits : node === undefined) return { operation, fault: "conflict" };
  const error = hasSource ? change("add", path, source.node) : change(op, path, value);
  return error ? { operation, fault: "conflict" } : { operation, result: holder.root };
}

test("patches agree with an independent library, however the JSON is laid out", () => {
  const dice = fc.array(fc.noBias(fc.nat(99_999)), { maxLength: 4 });
  const op = fc.constantFrom("add", "remove", "replace", "move", "copy", "test");
  const plans = fc.array(fc.record({ op, to: dice, from: dice, brought: value, equal: fc.boolean() }), {
    minLength: 4,
  });
  const met = new Set();
  const property = fc.property(value, plans, fc.constantFrom("", " ", "\r\t"), (start, some, indent) => {
    const json = `${indent}${JSON.stringify(start, null, indent)}${indent}`;
    const patch = [];
    let document = start;
    // Each result is patched in turn too, as the store does, since it remembers where its large parts are.
    let bytes = Buffer.from(json);
    for (const plan of some) {
      const { operation, fault, result } = stepIn(document, plan);
      const text = patched(json, JSON.stringify([...patch, operation], null, indent), 1e8);
      met.add(`${plan.op} ${fault}`);
      if (fault) {
        expect(text).toBe(fault);
        continue;
      }
      expect(JSON.parse(text)).toEqual(result);
      ({ bytes } = applyPatch(
        bytes,
        parsePatch(Buffer.from(JSON.stringify([operation]))).items.map(operationOf),
        1e8,
      ));
      expect(JSON.parse(String(bytes))).toEqual(result);
      patch.push(operation);
      document = result;
    }
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 120) });
  expect(met.size).toBe(14);
});

const ODD = [
  "1.0",
  "-0",
  "1E+400",
  "9007199254740993",
  '"\\u0041\\/\\ud83d"',
  '{ "a" : 1,\n"a":2 }',
  "[ ]",
  '"é\u2028"',
];

test("what a patch does not touch, and what it brings, stays exact", () => {
  const space = fc.constantFrom("", " ", "\r\n\t");
  const item = fc.tuple(space, fc.constantFrom(...ODD), space);
  const items = fc.oneof(fc.array(item, { minLength: 1 }), fc.array(item, { minLength: 250, maxLength: 520 }));
  const property = fc.property(items, fc.nat(), fc.constantFrom(...ODD), (parts, die, brought) => {
    const texts = parts.map((part) => part.join(""));
    const at = die % parts.length;
    const [before, old, after] = parts[at];
    const around = (list) => ` {"z" :1.50, "st\\u0061te"\t: [${list}] , "z":[ ] }\n`;
    const apply = (members) => patched(around(texts), `[{"path":"/state/${at}",${members}}]`);
    expect(apply(`"op":"replace","value": ${brought} `)).toBe(around(texts.with(at, before + brought + after)));
    expect(apply(`"op":"add","value":${brought}`)).toBe(around(texts.toSpliced(at, 0, brought)));
    expect(apply('"op":"remove"')).toBe(around(texts.toSpliced(at, 1)));
    expect(apply(`"op":"copy","from":"/state/${at}"`)).toBe(around(texts.toSpliced(at, 0, old)));
    expect(apply(`"op":"test","value":${old}`)).toBe(around(texts));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([
  ['{"a":1,"a":2}', '{"op":"replace","path":"/a","value":3}', '{"a":1,"a":3}'],
  ['{"a":1,"b":0,"a":2}', '{"op":"remove","path":"/a"}', '{"b":0}'],
  ['{"a":1,"a":2}', '{"op":"test","path":"","value":{"a":2}}', '{"a":1,"a":2}'],
  ["{}", '{"op":"add","path":"/__proto__","value":{"x":1}}', '{"__proto__":{"x":1}}'],
  ['{"__proto__":{}}', '{"op":"add","path":"/__proto__/x","value":1}', '{"__proto__":{"x":1}}'],
  ["{}", '{"op":"add","path":"/__proto__/x","value":1}', "conflict"],
  ["{}", '{"op":"copy","from":"/constructor","path":"/x"}', "conflict"],
  ["[]", '{"op":"test","path":"/length","value":0}', "conflict"],
  ["[1.0]", '{"op":"test","path":"/0","value":10e-1}', "[1.0]"],
  ["[9007199254740993]", '{"op":"test","path":"/0","value":9007199254740992}', "conflict"],
  ['["\\u0041"]', '{"op":"test","path":"/0","value":"A"}', '["\\u0041"]'],
  ['{"a":1,"b":2}', '{"op":"test","path":"","value":{"b":2,"a":1}}', '{"a":1,"b":2}'],
  ["[1]", '{"op":"test","path":"/0","value":"1"}', "conflict"],
  ["[ ]", '{"op":"add","path":"/-","value":null,"unknown":1}', "[ null]"],
  ["[1]", '{"op":"remove","path":"/-"}', "conflict"],
  ["{}", '{"op":"add","path":"/a"}', "malformed"],
  ["{}", '{"op":"add","path":"a","value":1}', "malformed"],
  ["{}", '{"op":"add","path":"/~2","value":1}', "malformed"],
  ["{}", '{"op":"add","path":1,"value":1}', "malformed"],
  ["{}", '{"op":"copy","path":"/a"}', "malformed"],
  ["{}", '{"op":"merge","path":"","value":1}', "malformed"],
  ["{}", "7", "malformed"],
])("%s with %s gives %s", (json, operation, expected) => {
  expect(patched(json, `[${operation}]`)).toBe(expected);
});

test("a result may be as large as the limit, and no larger", () => {
  const patch = [{ op: "add", path: "/-", value: "12345" }];
  expect([patched("[]", patch, 9), patched("[]", patch, 8)]).toEqual(['["12345"]', "too_large"]);
});

test.each([
  ["doubles its document", { op: "copy", from: "", path: "/-" }],
  ["copies one value again and again", { op: "copy", from: "/0", path: "/-" }],
])("a patch that %s is refused before its result is built", (_name, operation) => {
  const concat = vi.spyOn(Buffer, "concat");
  onTestFinished(() => concat.mockRestore());
  expect(patched(JSON.stringify(["x".repeat(5000)]), Array(1000).fill(operation), 100_000)).toBe("too_large");
  expect(concat.mock.results.reduce((sum, { value }) => sum + value.length, 0)).toBeLessThan(500_000);
});

test.each(["copy", "move"])("a %s may nest the result as deep as the limit, and no deeper", (op) => {
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  const sideways = (depth: number) =>
    patched(`{"a":${nested(depth - 2)},"b":[]}`, [{ op, from: "/a", path: "/b/0" }]);
  expect(sideways(JSON_DEPTH_MAX)).toContain(`"b":${nested(JSON_DEPTH_MAX - 1)}`);
  expect(sideways(JSON_DEPTH_MAX + 1)).toBe("bad_request");
});

test("the patches of one command share their allowance for copying", () => {
  const json = Buffer.from(JSON.stringify({ a: "x".repeat(400) }));
  const copy = { op: "copy", from: ["a"], path: ["b"] };
  const work = { passed: 0, copied: 0 };
  const faults = [1, 2, 3].map(() => applyPatch(json, Array(4).fill(copy), 1000, work).fault);
  expect(faults).toEqual([undefined, undefined, "too_large"]);
});

test("an object that repeats a name beyond reason is refused only by a patch of that name", () => {
  const json = `{"inner":{${'"v":1,'.repeat(5000)}"a":1}}`;
  expect(patched(json, [{ op: "remove", path: "/inner/a" }])).toBe(json.replace(',"a":1', ""));
  expect(patched(json, [{ op: "remove", path: "/inner/v" }])).toBe("bad_request");
});
