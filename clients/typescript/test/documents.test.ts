import { applyPatch, operationOf, parsePatch } from "@statekeel/schemas";
import fc from "fast-check";
import { expect, test } from "vitest";
import { patchBetween } from "../src/documents/diff.ts";
import { openDocument, Reviser } from "../src/documents/document.ts";
import { cutParts, MissingPieceError } from "../src/documents/overflow.ts";
import { sizeOf, snapshot } from "../src/documents/tree.ts";

const range = (count) => [...Array(count).keys()];

const name = fc.constantFrom("a", "b", "c", "", "1", "0", "a/b", "~0", "-", "__proto__", "\ud800");
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(0, 1, null, true, "é", '"\\', "x".repeat(400), "語".repeat(300)),
    fc.array(tie("tree"), { maxLength: 6 }),
    fc.array(fc.tuple(name, tie("tree")), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));

/** Changes a few places and shares the rest, as an adapter's next version does. */
function edited(value, steps: number[], fresh) {
  const [step, ...rest] = steps;
  if (step === undefined || typeof value !== "object" || value === null) return fresh;
  const entries = Object.entries(value);
  const at = step % (entries.length + 1);
  const kind = Math.floor(step / 16) % 4;
  if (kind === 0) entries.splice(at, 1);
  else if (kind === 1 || !entries[at]) entries.splice(at, 0, [`n${step}`, fresh]);
  else entries[at] = [entries[at][0], edited(entries[at][1], rest, fresh)];
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}
const edits = fc.array(fc.tuple(fc.array(fc.nat(63), { minLength: 1, maxLength: 4 }), tree), { maxLength: 5 });
const afterEdits = (before, some) => some.reduce((value, [steps, fresh]) => edited(value, steps, fresh), before);

function patched(before, patch): string {
  const operations = parsePatch(Buffer.from(JSON.stringify(patch))).items.map(operationOf);
  return String(applyPatch(Buffer.from(JSON.stringify(before)), operations, 1e8).bytes);
}

test("the patch between two trees gives the very text of the second", () => {
  const property = fc.property(tree, edits, fc.boolean(), (before, some, shares) => {
    const after = afterEdits(before, some);
    const patch = patchBetween(before, shares ? after : JSON.parse(JSON.stringify(after)));
    expect(patched(before, patch)).toBe(JSON.stringify(after));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("a patch holds what changed, and stays within the store's limit", () => {
  const items = range(3000).map((n) => ({ text: `${n}`.repeat(100) }));
  const last = { text: "new" };
  expect(patchBetween({ items }, { items: [...items.slice(2), last] })).toEqual([
    { op: "remove", path: "/items/0" },
    { op: "remove", path: "/items/0" },
    { op: "add", path: "/items/-", value: last },
  ]);
  const fewer = items.filter((_, at) => at % 2);
  expect(patchBetween({ items }, { items: fewer })).toEqual([{ op: "replace", path: "/items", value: fewer }]);
});

test("a snapshot is what JSON makes of a value, and shares only with the one before", () => {
  const anything = fc.anything({
    key: name,
    withDate: true,
    withMap: true,
    withSparseArray: true,
    withNullPrototype: true,
  });
  const property = fc.property(anything, anything, (value, other) => {
    const taken = snapshot([value], snapshot([other]));
    expect(JSON.stringify(taken)).toBe(JSON.stringify([value]));
    expect(sizeOf(taken)).toBeGreaterThanOrEqual(Buffer.byteLength(JSON.stringify(taken)));
    if (typeof value === "object" && value !== null) expect(taken[0]).not.toBe(value);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  const before = snapshot([{ kept: [1] }, { changed: 1 }]);
  expect(snapshot([{ kept: [1] }, { changed: 2 }], before)[0]).toBe(before[0]);
});

function shelf() {
  const texts = new Map();
  const put = async (text, sha256) => {
    expect(text.isWellFormed()).toBe(true);
    texts.set(sha256, text);
    return { sha256 };
  };
  return { texts, put, get: async ({ sha256 }) => texts.get(sha256) };
}

test("any history of a document fits its limit, and reads back whole", async () => {
  const LIMIT = 1024;
  let cut = 0;
  const property = fc.asyncProperty(
    tree,
    fc.array(edits, { minLength: 1, maxLength: 4 }),
    async (first, history) => {
      const pieces = shelf();
      let [state, before] = [first, []];
      for (const some of history) {
        state = afterEdits(state, some);
        const { rest, parts } = await cutParts({ state }, before, LIMIT, pieces);
        expect(Buffer.byteLength(JSON.stringify(rest))).toBeLessThanOrEqual(LIMIT);
        const stored = JSON.parse(
          JSON.stringify({ ...rest, overflow: parts.map(({ value, bytes, ...part }) => part) }),
        );
        expect(JSON.stringify((await openDocument(stored, 0, undefined, pieces)).tree)).toBe(
          JSON.stringify({ state }),
        );
        before = parts;
        cut += parts.length;
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
  expect(cut).toBeGreaterThan(200);
});

test("a list that outgrows its document is stored once, and a changed piece is noticed", async () => {
  const [pieces, reviser] = [shelf(), new Reviser()];
  let [document, items, sent] = [undefined, [], 0];
  for (const n of range(200)) {
    items = [...items, { text: `${n} `.padEnd(100_000, "x") }];
    document = await reviser.write(document, { items }, pieces, async (revised) => {
      sent += revised.patch.text.length;
      return revised.document;
    });
  }
  const inPieces = [...pieces.texts.values()].join("").length;
  expect([inPieces > 15e6, inPieces < 20.1e6, sent < 25e6]).toEqual([true, true, true]);
  expect((await openDocument(document.stored, 0, undefined, pieces)).tree).toEqual({ items });
  pieces.texts.set([...pieces.texts.keys()][0], "[]");
  await expect(openDocument(document.stored, 0, undefined, pieces)).rejects.toThrow(MissingPieceError);
});
