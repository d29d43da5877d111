import {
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
import type { Service } from "../service.ts";
import type { Caller } from "../store/caller.ts";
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

/** Any tool that we list, a model may call. So a store without tokens offers no purges here. */
const TOOL_NAMES = OPERATION_NAMES.filter((name) => OPERATIONS[name].right !== "admin");

let tools: RawJson | undefined;

export function listTools(): Fields {
  tools ??= new RawJson(Buffer.from(JSON.stringify(TOOL_NAMES.map(describeTool))));
  return { tools };
}

/** A refusal is an ordinary result. Every other problem is thrown, and never becomes `isError`. */
export async function callTool(service: Service, params: Fields, caller: Caller): Promise<Fields> {
  const name = params.name as OperationName;
  if (typeof name !== "string") throw new RpcError(200, INVALID_PARAMS, '"params.name" must be a string.');
  if (!TOOL_NAMES.includes(name)) {
    throw new RpcError(200, INVALID_PARAMS, `There is no tool ${quoted(name)}. Ask tools/list.`);
  }
  let body = params.arguments ?? {};
  if (isObject(body) && "_meta" in body) {
    // agentd puts it here, rather than beside the arguments.
    const { _meta, ...rest } = body;
    body = rest;
  }

  try {
    const json = serialize(await service.run(name, body, caller));
    const text = json.length > TEXT_BYTES_MAX ? "The result is in structuredContent." : json.toString();
    return {
      content: [{ type: "text", text }],
      structuredContent: new RawJson(typeof json === "string" ? Buffer.from(json) : json),
    };
  } catch (error) {
    if (!(error instanceof Problem) || !OPERATIONS[name].refusals?.includes(error.code)) throw error;
    const text = serialize({ ...error.extra, detail: error.detail });
    return { content: [{ type: "text", text }], structuredContent: error.extra };
  }
}
