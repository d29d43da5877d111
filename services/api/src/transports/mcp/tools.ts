import { getOrCreate } from "@statekeel/base";
import {
  JsonText,
  jsonSchemaOf,
  KIB,
  OPERATION_NAMES,
  OPERATIONS,
  type OperationName,
  Problem,
  quoted,
  RawJson,
  serialize,
} from "@statekeel/schemas";
import { validTrace } from "@statekeel/telemetry";
import { lackFor } from "../../access/authorize.ts";
import { ANYONE, type Token } from "../../access/token.ts";
import type { Service } from "../../service.ts";
import type { Caller } from "../../store/caller.ts";
import { clearBlanks } from "./blanks.ts";
import { type Fields, INVALID_PARAMS, isObject, RpcError } from "./protocol.ts";

/** A larger result is not repeated as text, or the two copies could pass a client's response cap. */
const TEXT_BYTES_MAX = 64 * KIB;

const REFUSAL = { type: "object", required: ["ok"], properties: { ok: { const: false } } };

function describeTool(name: OperationName): object {
  const { summary, input, output, refusals, right, bulk } = OPERATIONS[name];
  const result = jsonSchemaOf(output, "output");
  return {
    name,
    description: summary,
    inputSchema: jsonSchemaOf(input, "input"),
    outputSchema: refusals ? { type: "object", anyOf: [result, REFUSAL] } : result,
    annotations: { readOnlyHint: right === "read" && !bulk, openWorldHint: false },
  };
}

/** A model may call any tool that we list. So a store without tokens offers nothing that needs `admin`. */
function isHidden(token: Token, name: OperationName): boolean {
  return token === ANYONE && OPERATIONS[name].right === "admin";
}

const descriptions = new Map<OperationName, RawJson>();

export function listTools(token: Token): Fields {
  const names = OPERATION_NAMES.filter((name) => !isHidden(token, name) && !lackFor(token, name, OPERATIONS[name]));
  const described = (name: OperationName): RawJson => new RawJson(Buffer.from(JSON.stringify(describeTool(name))));
  return { tools: names.map((name) => getOrCreate(descriptions, name, () => described(name))) };
}

function followTrace(meta: unknown, caller: Caller): void {
  if (isObject(meta)) caller.trace = validTrace(meta.traceparent) ?? caller.trace;
}

/** A refusal is an ordinary result. Every other problem is thrown, and never becomes `isError`. */
export async function callTool(service: Service, params: Fields, caller: Caller): Promise<Fields> {
  const name = params.name as OperationName;
  if (typeof name !== "string") throw new RpcError(200, INVALID_PARAMS, '"params.name" must be a string.');
  if (!Object.hasOwn(OPERATIONS, name) || isHidden(caller.token, name)) {
    throw new RpcError(200, INVALID_PARAMS, `There is no tool ${quoted(name)}. Ask tools/list.`);
  }
  followTrace(params._meta, caller);
  let body = params.arguments ?? {};
  if (isObject(body) && "_meta" in body) {
    // agentd puts it here, rather than beside the arguments.
    const { _meta, ...rest } = body;
    followTrace(_meta, caller);
    body = rest;
  }
  clearBlanks(name, body);

  try {
    const json = serialize(await service.run(name, caller, () => body));
    const whole = json.length > TEXT_BYTES_MAX ? undefined : json.toString();
    return {
      content: [{ type: "text", text: whole ?? "The result is in structuredContent." }],
      structuredContent:
        whole === undefined && typeof json !== "string" ? new RawJson(json) : new JsonText(whole ?? String(json)),
    };
  } catch (error) {
    if (!(error instanceof Problem) || !OPERATIONS[name].refusals?.includes(error.code)) throw error;
    const text = serialize({ ...error.extra, detail: error.detail });
    return { content: [{ type: "text", text }], structuredContent: error.extra };
  }
}
