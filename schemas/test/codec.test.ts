import { readFileSync } from "node:fs";
import { idOf } from "@statekeel/machine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { recordTypes } from "../../scripts/record-types.ts";
import released from "../avro/released.json" with { type: "json" };
import { avroCompiler, singleObjectHeader } from "../src/avro.ts";
import { createCodec, decodeRecord, encodeRecord, RECORD_TYPES } from "../src/codec.ts";
import { partitionOf, scopeOf } from "../src/partitions.ts";

const compile = (schema) => avroCompiler([])(schema);
const header = { offset: 5, time: 1_800_000_000_000, token: "t", command: "c", last: true };

test("every schema in use is listed as released (run `npm run schemas:release` after a change)", () => {
  const fingerprints = released.map((schema) => singleObjectHeader(compile(schema)).toString("hex"));
  for (const type of Object.values(RECORD_TYPES))
    expect(fingerprints).toContain(singleObjectHeader(type).toString("hex"));
});

/** Fields that have been renamed since a sample was stored, or dropped. */
const RENAMED = { head: "header", shard: "partition", claim: "requestKey" };
const DROPPED = ["StateVersion.wasAbsent", "Unchanged.version"];
const PAYLOADS = ["payload", "document"];
const withoutDigest = ({ digest, ...payload }) => payload;
const inTodaysNames = (record) =>
  Object.fromEntries(
    Object.entries(record)
      .filter(([field]) => !DROPPED.includes(`${record.type}.${field}`))
      .map(([field, value]) => [
        RENAMED[field] ?? field,
        value && PAYLOADS.includes(field) ? withoutDigest(value) : value,
      ]),
  );

test("a stored sample of every released schema still reads as it did", () => {
  const samples = JSON.parse(readFileSync(new URL("stored-samples.json", import.meta.url), "utf8"));
  expect(samples).toHaveLength(released.length);
  for (const { bytes, record } of samples) {
    const decoded = decodeRecord(Buffer.from(bytes, "base64"));
    expect(
      JSON.parse(JSON.stringify(decoded, (_, value) => (typeof value === "bigint" ? String(value) : value))),
    ).toMatchObject(inTodaysNames(record));
  }
});

const STORED = { type: "record", name: "statekeel.Term", fields: [{ name: "a", type: "long" }] };
const evolved = (...fields) => ({ Term: compile({ ...STORED, fields }) });

test.each([
  ["a new field without a default", evolved({ name: "a", type: "long" }, { name: "b", type: "int" })],
  ["a changed type", evolved({ name: "a", type: "string" })],
  ["a renamed field", evolved({ name: "b", type: "long" })],
  ["a removed record type", {}],
])("%s is caught, because it could not read stored records", (_name, current) => {
  expect(() => createCodec(current, [STORED])).toThrow();
});

test("a new field with a default reads old records", () => {
  const old = createCodec({ Term: compile(STORED) }, []).encode({ type: "Term", a: 7 });
  const current = evolved({ name: "a", type: "long" }, { name: "b", type: "string", default: "none" });
  expect(createCodec(current, [STORED]).decode(old)).toEqual({ type: "Term", a: 7, b: "none" });
});

test("the header is Avro's single-object one", () => {
  // The specification's test data gives this fingerprint for "int".
  expect(singleObjectHeader(compile("int")).readBigUInt64LE(2)).toBe(8247732601305521295n);
  expect(encodeRecord({ type: "Term", header }).subarray(0, 2)).toEqual(Buffer.from([0xc3, 0x01]));
});

test("records round-trip with any seq and payload, and a cut or padded one is refused", () => {
  const sizes = fc.oneof(fc.nat(100), fc.nat(600_000));
  const property = fc.property(
    fc.bigInt(0n, 2n ** 63n - 1n),
    fc.string({ unit: "binary" }),
    sizes,
    (seq, key, size) => {
      const payload = { encoding: "identity", bytes: Buffer.alloc(size, key || "x"), size: 0, bases: [] };
      const rest = { id: "i", change: "put", ordinal: 1, floor: 0, previous: -1, earlier: [] };
      const bytes = encodeRecord({ type: "StateVersion", header, key, seq, payload, ...rest });
      const decoded = decodeRecord(bytes);
      expect(decoded).toMatchObject({ header, key, seq, ...rest });
      expect(decoded.payload.bytes.equals(payload.bytes)).toBe(true);
      expect(() => decodeRecord(bytes.subarray(0, -1))).toThrow();
      expect(() => decodeRecord(Buffer.concat([bytes, Buffer.of(0)]))).toThrow();
    },
  );
  fc.assert(property, { seed: 1 });
});

test("ids and partitions are what stored records rely on", () => {
  const identity = { salt: "a", partitions: 1000 };
  // SHA-256 of "abc", and the CRC-32 check value 0xCBF43926.
  expect(idOf(identity, "bc")).toBe("ungWv48Bz-pBQUDeXa4iI7");
  expect(partitionOf(identity, "123456789")).toBe(0xcbf43926 % 1000);
  expect(["a", "a/b", "a/b/", "a/b/c/d", "//x"].map(scopeOf)).toEqual(["a", "a/b", "a/b", "a/b", "/"]);
});

test("the record types are those that the schemas give", () => {
  expect(readFileSync(new URL("../src/records.ts", import.meta.url), "utf8")).toBe(recordTypes());
});

test("the record that raises the format keeps its schema, so that every older release can read it", () => {
  expect(singleObjectHeader(RECORD_TYPES.FormatRaised).toString("hex")).toBe("c30127f3e7d55c0f21bd");
});
