import { getOrCreate } from "@statekeel/base";
import { z } from "zod";
import { Problem, quoted } from "../problem.ts";
import { CALL_OPERATIONS } from "./calls.ts";
import type { Operation } from "./operation.ts";
import { PURGE_OPERATIONS } from "./purges.ts";
import { STATE_OPERATIONS } from "./state.ts";
import { STORE_OPERATIONS } from "./store.ts";
import { TASK_OPERATIONS } from "./tasks.ts";

const table = {
  ...STATE_OPERATIONS,
  ...TASK_OPERATIONS,
  ...CALL_OPERATIONS,
  ...PURGE_OPERATIONS,
  ...STORE_OPERATIONS,
};

export type OperationName = keyof typeof table;
export type Input<Name extends OperationName> = z.output<(typeof table)[Name]["input"]>;
export type Output<Name extends OperationName> = z.output<(typeof table)[Name]["output"]>;

/** The one table behind the HTTP routes, the MCP tools and the OpenAPI document. */
export const OPERATIONS: Readonly<Record<OperationName, Operation>> = table;
export const OPERATION_NAMES = Object.keys(table) as OperationName[];

const compiled = new Map<OperationName, z.ZodObject>();

/** Checks a parsed body against its operation, and throws a `Problem` that names the first fault. */
export function validate<Name extends OperationName>(name: Name, body: unknown): Input<Name> {
  return checkFields(
    getOrCreate(compiled, name, () => z.compile(OPERATIONS[name].input)),
    body,
  ) as Input<Name>;
}

export function checkFields<Shape extends z.ZodObject>(schema: Shape, body: unknown): z.output<Shape> {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  // A misspelt field is also a missing one, and the misspelling is the cause.
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue);
  throw new Problem("bad_request", explain(issue, schema, body));
}

function explain(issue: z.core.$ZodIssue, schema: z.ZodObject, body: unknown): string {
  if (issue.code === "unrecognized_keys") {
    const field = quoted(z.core.toDotPath([...issue.path, issue.keys[0] as string]));
    return `Unknown field ${field}. The fields are ${fieldsAt(schema, body, issue.path).join(", ")}.`;
  }
  if (issue.path.length === 0) return "The body must be a JSON object.";
  const field = quoted(z.core.toDotPath(issue.path));
  const fault = issue.code === "invalid_type" && issue.expected === "object" ? "must be an object" : issue.message;
  return valueAt(body, issue.path) === undefined ? `${field} is missing. It ${fault}.` : `${field} ${fault}.`;
}

function valueAt(body: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, step) => (value as Record<PropertyKey, unknown> | null)?.[step], body);
}

function fieldsAt(schema: z.core.$ZodType, value: unknown, path: readonly PropertyKey[]): string[] {
  if (schema instanceof z.ZodDiscriminatedUnion) {
    const op = valueAt(value, ["op"]);
    const option = (schema.options as z.ZodObject[]).find(({ shape }) => shape.op.value === op);
    return option ? fieldsAt(option, value, path) : [];
  }
  const [step, ...rest] = path;
  if (step === undefined) return Object.keys((schema as z.ZodObject).shape);
  const inner = schema instanceof z.ZodArray ? schema.element : (schema as z.ZodObject).shape[step as string];
  return fieldsAt(inner, valueAt(value, [step]), rest);
}

export function jsonSchemaOf(schema: z.ZodType, io: "input" | "output"): Record<string, unknown> {
  const { $schema: _, ...described } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return described;
}
