import { readdirSync, readFileSync } from "node:fs";

const FOLDER = new URL("../schemas/avro/", import.meta.url);
const PRIMITIVES = {
  null: "null",
  boolean: "boolean",
  int: "number",
  long: "number",
  string: "string",
  bytes: "Buffer",
};

const short = (name: string): string => name.replace("statekeel.", "");
const literals = (values: string[]): string => values.map((value) => JSON.stringify(value)).join(" | ");

/** The text of schemas/src/records.ts. A schema whose first field is the common header is a record of the log. */
export function recordTypes(): string {
  const declarations: string[] = [];
  const logRecords: string[] = [];

  function typeOf(schema): string {
    if (typeof schema === "string") return PRIMITIVES[schema] ?? short(schema);
    if (Array.isArray(schema))
      return [...schema.map(typeOf)].sort((a, b) => Number(a === "null") - Number(b === "null")).join(" | ");
    if (schema.bigint) return "bigint";
    if (schema.type === "array") return `${typeOf(schema.items)}[]`;
    const name = short(schema.name);
    if (schema.type === "enum") {
      declarations.push(`export type ${name} = ${literals(schema.symbols)};`);
      return name;
    }
    const fields = schema.fields.map(
      (field) => `  ${field.name}: ${field.values ? literals(field.values) : typeOf(field.type)};`,
    );
    if (schema.fields[0].type === "statekeel.Header") {
      logRecords.push(name);
      fields.unshift(`  type: "${name}";`);
    }
    declarations.push(`export interface ${name} {\n${fields.join("\n")}\n}`);
    return name;
  }

  for (const file of readdirSync(FOLDER).sort())
    if (file.endsWith(".avsc")) typeOf(JSON.parse(readFileSync(new URL(file, FOLDER), "utf8")));
  return `${[
    "// Made by `npm run generate` from the files in avro/, which explain each field.",
    ...declarations,
    `export type LogRecord =\n${logRecords.map((name) => `  | ${name}`).join("\n")};`,
  ].join("\n\n")}\n`;
}
