// `npm run schemas:release`: adds each changed record schema to the list that stays readable for good, with a sample.

import { readFileSync, writeFileSync } from "node:fs";
import { avroCompiler, encodeAvro, singleObjectHeader } from "../schemas/src/avro.ts";
import { RECORD_TYPES } from "../schemas/src/codec.ts";

const RELEASED = "schemas/avro/released.json";
const SAMPLES = "schemas/test/stored-samples.json";

const released: object[] = JSON.parse(readFileSync(RELEASED, "utf8"));
const samples: object[] = JSON.parse(readFileSync(SAMPLES, "utf8"));
const known = released.map((schema) => singleObjectHeader(avroCompiler([])(schema)).toString("hex"));

// biome-ignore lint/suspicious/noExplicitAny: avsc does not type the parts of its types
function sampleOf(type: any): unknown {
  if (type.fields)
    return Object.fromEntries(type.fields.map((field: typeof type) => [field.name, sampleOf(field.type)]));
  if (type.itemsType) return [sampleOf(type.itemsType)];
  if (type.types) return sampleOf(type.types.at(-1));
  if (type.typeName === "abstract:long") return 2n ** 63n - 1n;
  if (type.typeName === "bytes") return Buffer.from("{}");
  return type.random();
}

for (const [name, type] of Object.entries(RECORD_TYPES)) {
  const header = singleObjectHeader(type);
  if (known.includes(header.toString("hex"))) continue;
  const record = sampleOf(type) as object;
  released.push(type.schema() as object);
  samples.push({ bytes: encodeAvro(type, record, header).toString("base64"), record: { type: name, ...record } });
  console.log(`released ${name}`);
}

const text = (value: unknown) =>
  JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
writeFileSync(RELEASED, `[\n${released.map(text).join(",\n")}\n]\n`);
writeFileSync(SAMPLES, `[\n${samples.map(text).join(",\n")}\n]\n`);
