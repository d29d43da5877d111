import { createHash } from "node:crypto";
import { deflateRawSync } from "node:zlib";
import { BATCH_BYTES_MAX, MIB } from "@statekeel/schemas";
import fc from "fast-check";
import { compressSync } from "lz4-napi";
import { expect, onTestFinished, test, vi } from "vitest";
import { compress, plainOf } from "../src/payloads/compression.ts";
import { assemble, encodeDelta } from "../src/payloads/delta.ts";
import { findMatches } from "../src/payloads/matches.ts";

const noise = (seed: number, outputLength: number) =>
  createHash("shake128", { outputLength }).update(String(seed)).digest();

const size = fc.oneof(fc.nat(60), fc.nat(3000), fc.nat(90_000));
const bytes = fc.oneof(
  fc.tuple(fc.nat(), size).map(([seed, length]) => noise(seed, length)),
  fc
    .tuple(fc.nat(), fc.integer({ min: 1, max: 70 }), size)
    .map(([seed, period, length]) => Buffer.alloc(length, noise(seed, period))),
);

const EDITS = {
  insert: ([a, b, c], fresh) => [a, fresh, b, c],
  append: (parts, fresh) => [...parts, fresh],
  replace: ([a, , c], fresh) => [a, fresh, c],
  cut: ([a, , c]) => [a, c],
  move: ([a, b, c]) => [c, a, b],
  repeat: ([a, b, c]) => [a, b, b, c],
  unrelated: (_parts, fresh) => [fresh],
};
const edit = fc.record({ how: fc.constantFrom(...Object.keys(EDITS)), at: fc.nat(), length: size, fresh: bytes });

function edited(before: Buffer, { how, at, length, fresh }): Buffer {
  const start = at % (before.length + 1);
  const parts = [
    before.subarray(0, start),
    before.subarray(start, start + length),
    before.subarray(start + length),
  ];
  return Buffer.concat(EDITS[how](parts, fresh));
}

const deltaOf = (base: Buffer, target: Buffer) => encodeDelta(target, findMatches(base, target) ?? []);

test("each version of any history is assembled from its layers, byte for byte", () => {
  let copied = 0;
  const property = fc.property(
    bytes,
    fc.array(fc.array(edit, { maxLength: 4 }), { maxLength: 6 }),
    (first, steps) => {
      const layers = [first];
      let version = first;
      for (const edits of steps) {
        const next = edits.reduce(edited, version);
        layers.push(deltaOf(version, next));
        version = next;
        if (layers.at(-1).length < next.length / 2) copied++;
        expect(assemble(layers, next.length).equals(next)).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(copied).toBeGreaterThan(200);
});

test.each(["insert", "append", "replace", "cut", "move", "repeat"])("a delta costs what it changes: %s", (how) => {
  for (const length of [2000, 50_000, MIB]) {
    const base = noise(1, length);
    const target = edited(base, { how, at: length / 4, length: length / 8, fresh: noise(2, 100) });
    expect(deltaOf(base, target).length).toBeLessThan(150);
  }
});

test("a layer comes back as it was before it was compressed", () => {
  const met = new Set();
  const property = fc.property(bytes, fc.boolean(), (plain, hard) => {
    const payload = compress(plain, hard);
    met.add(payload.encoding);
    expect(plainOf({ ...payload, size: plain.length, bases: [] }).equals(plain)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
  expect(met).toEqual(new Set(["identity", "deflate", "lz4"]));
});

const varint = (value: number): number[] =>
  value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
const copy = (from: number, length: number) => [...varint(2 * length + 1), ...varint(from)];
const BASE = Buffer.alloc(MIB);

test.each([
  ["a copy from beyond its base", [copy(1, MIB)], undefined],
  ["a copy from beyond the version below", [copy(0, 5), copy(0, 6)], undefined],
  ["a literal that is cut short", [[...varint(2 * 5), 1, 2]], undefined],
  ["a copy without its place", [varint(2 * 5 + 1)], undefined],
  ["a number without an end", [Array(9).fill(0x80)], undefined],
  ["another size than its record states", [[...copy(0, MIB), ...copy(0, MIB)]], MIB],
  [
    "a result beyond any limit",
    [
      Array(BATCH_BYTES_MAX / MIB + 1)
        .fill(copy(0, MIB))
        .flat(),
    ],
    undefined,
  ],
])("a delta with %s is refused before anything is allocated", (_name, deltas, expected) => {
  const layers = [BASE, ...deltas.map((delta) => Buffer.from(delta))];
  const allocate = vi.spyOn(Buffer, "allocUnsafe");
  onTestFinished(() => allocate.mockRestore());
  expect(() => assemble(layers, expected)).toThrow(/damaged/);
  expect(allocate).not.toHaveBeenCalled();
});

test("any bytes are either refused as a delta, or give nothing but bytes of the layers", () => {
  const base = Buffer.alloc(100, 200);
  const property = fc.property(fc.uint8Array({ min: 1, max: 140, maxLength: 6 }), (delta) => {
    let result: Buffer;
    try {
      result = assemble([base, Buffer.from(delta)]);
    } catch (error) {
      expect(error.message).toMatch(/damaged/);
      return;
    }
    expect(result.every((byte) => byte === 200 || delta.includes(byte))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ["deflate", deflateRawSync(BASE)],
  ["lz4", compressSync(BASE)],
])("a layer that expands beyond its version's size is refused: %s", (encoding, compressed) => {
  expect(() => plainOf({ encoding, bytes: compressed, size: 1000, bases: [] })).toThrow();
});
