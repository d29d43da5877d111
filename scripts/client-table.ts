// The text of clients/typescript/src/operations.ts: the table of operations, without the server's dependencies.
import { jsonSchemaOf, OPERATION_NAMES, OPERATIONS } from "../schemas/src/operations/table.ts";
import { PROBLEM_STATUS } from "../schemas/src/problem.ts";

interface Schema {
  type?: string | string[];
  title?: string;
  format?: string;
  description?: string;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

type Side = "input" | "output";

const PAYLOADS: Record<string, Record<Side, string>> = {
  Envelope: { input: "StateEnvelope | { state: unknown } | RawJson", output: "Payload<Raw, StateEnvelope>" },
  Patch: { input: "readonly PatchOperation[] | RawJson", output: "never" },
  Document: { input: "unknown", output: "Payload<Raw, unknown>" },
};

const withoutNull = (schema: Schema): Schema => ({
  ...schema.anyOf?.find(({ type }) => type !== "null"),
  ...schema,
});

function fieldsOf({ properties = {}, required = [] }: Schema): object[] {
  return Object.entries(properties).map(([name, whole]) => {
    const schema = withoutNull(whole);
    const { title = "", format, description } = schema;
    let type = title in PAYLOADS ? title.toLowerCase() : [schema.type].flat()[0];
    if (description?.startsWith("Unix seconds")) type = "seconds";
    if (format === "date-time") type = "time";
    return {
      name,
      type,
      required: required.includes(name) || undefined,
      description,
      fields: type === "object" ? fieldsOf(schema) : undefined,
    };
  });
}

export function clientTable(): string {
  const named = new Map<string, string>();

  function typeOf(schema: Schema, side: Side, indent: string): string {
    const { type, title, properties, required = [] } = schema;
    if (title && title in PAYLOADS) return PAYLOADS[title][side];
    if (title && side === "output") {
      const body = typeOf({ ...schema, title: undefined }, side, "");
      const generic = body.includes("<Raw");
      named.set(title, `export interface ${title}${generic ? "<Raw extends boolean = false>" : ""} ${body}`);
      return generic ? `${title}<Raw>` : title;
    }
    const literals = "const" in schema ? [schema.const] : schema.enum;
    if (literals) return literals.map((literal) => JSON.stringify(literal)).join(" | ");
    const options =
      schema.anyOf ?? schema.oneOf ?? (Array.isArray(type) ? type.map((one) => ({ type: one })) : undefined);
    if (options) return options.map((option) => typeOf(option, side, indent)).join(" | ");
    if (type === "array") return `Array<${typeOf(schema.items as Schema, side, indent)}>`;
    if (!properties) return type === "integer" ? "Integer" : (type as string);
    const members = Object.entries(properties).map(([name, member]) => {
      const comment = member.description ? `${indent}  /** ${member.description} */\n` : "";
      return `${comment}${indent}  ${name}${required.includes(name) ? "" : "?"}: ${typeOf(member, side, `${indent}  `)};\n`;
    });
    return `{\n${members.join("")}${indent}}`;
  }

  const rows = OPERATION_NAMES.map((name) => {
    const { summary, right, record, refusals, ...operation } = OPERATIONS[name];
    const [input, output]: Schema[] = (["input", "output"] as const).map((side) =>
      jsonSchemaOf(operation[side], side),
    );
    const list = input.properties?.cursor && Object.keys(output.properties ?? {})[0];
    const refusable = (refusals && output.properties?.ok && true) || undefined;
    return {
      input: `  "${name}": ${typeOf(input, "input", "  ")};`,
      output: `  "${name}": ${typeOf(output, "output", "  ")}${refusable ? " | Refused" : ""};`,
      info: `  "${name}": ${JSON.stringify({ summary, right, record, list, refusable, fields: fieldsOf(input) })},`,
    };
  });
  const column = (part: keyof (typeof rows)[0]) => rows.map((row) => row[part]).join("\n");

  return `// Made by \`npm run generate\` from the table in schemas/src/operations. Do not edit.
import type { Integer, RawJson } from "./json.ts";
import type { OperationInfo, PatchOperation, Payload, Refused, StateEnvelope } from "./types.ts";

export const PROBLEM_CODES = ${JSON.stringify(Object.keys(PROBLEM_STATUS))} as const;
export type ProblemCode = (typeof PROBLEM_CODES)[number];

export type OperationName = keyof Inputs;

${[...named.values()].join("\n\n")}

export interface Inputs {
${column("input")}
}

export interface Outputs<Raw extends boolean = false> {
${column("output")}
}

export const OPERATIONS: Readonly<Record<OperationName, OperationInfo>> = {
${column("info")}
};
`;
}
