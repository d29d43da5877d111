import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeBatches, encodeBatch } from "../src/record-batch.ts";

const bytes = (max) => fc.nat(max).map((length) => Buffer.alloc(length, length));
const entries = fc.array(fc.record({ key: bytes(20), value: fc.option(bytes(300)) }), {
  minLength: 1,
  maxLength: 150,
  size: "max",
});

test("batches round-trip from any offset, and a partial one at the end is left for the next read", () => {
  const property = fc.property(
    entries,
    entries,
    fc.nat(2 ** 31 - 1),
    fc.nat(),
    fc.nat(),
    (first, second, base, skip, cut) => {
      const tail = encodeBatch(second, { base: base + first.length });
      const from = base + (skip % first.length);
      const read = decodeBatches(
        Buffer.concat([encodeBatch(first, { base }), tail.subarray(0, cut % tail.length)]),
        from,
      );
      const text = ({ offset, key, value }) => `${offset} ${key.toString("hex")} ${value?.toString("hex")}`;
      expect(read.entries.map(text)).toEqual(
        first.map((entry, index) => text({ ...entry, offset: base + index })).slice(from - base),
      );
      expect(read.next).toBe(base + first.length);
    },
  );
  fc.assert(property, { seed: 1 });
});

test("a changed byte is noticed", () => {
  const batch = encodeBatch([{ key: Buffer.from("k"), value: Buffer.from("value") }], { base: 9 });
  batch[batch.length - 3] ^= 1;
  expect(() => decodeBatches(batch, 0)).toThrow(/damaged at offset 9/);
});
