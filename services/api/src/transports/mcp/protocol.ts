import type { IncomingHttpHeaders } from "node:http";

/**
 * MCP's framing, for a server with no sessions and no streams. The SDK would parse envelopes and so
 * change their bytes, and would report a fault as `isError`, which agentd reads as "absent".
 */

/** Has no handshake: each request states its revision in `_meta`. */
export const STATELESS_REVISION = "2026-07-28";
/** Begin with `initialize`. Newest first. */
export const HANDSHAKE_REVISIONS = ["2025-11-25", "2025-06-18", "2025-03-26"];
export const REVISIONS = [STATELESS_REVISION, ...HANDSHAKE_REVISIONS];

export const META = "io.modelcontextprotocol/";

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
const HEADER_MISMATCH = -32020;
const UNSUPPORTED_REVISION = -32022;

export class RpcError {
  constructor(
    readonly status: number,
    readonly code: number,
    readonly message: string,
    readonly data?: unknown,
  ) {}
}

export type Fields = Record<string, unknown>;

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function rpcIdOf(message: unknown): string | bigint | number | null {
  const id = isObject(message) ? message.id : null;
  return typeof id === "string" || typeof id === "bigint" || typeof id === "number" ? id : null;
}

export interface RpcRequest {
  method: string;
  params: Fields;
  stateless: boolean;
}

/** Null for a notification or a response, neither of which gets an answer. */
export function readRequest(message: unknown, headers: IncomingHttpHeaders): RpcRequest | null {
  if (!isObject(message) || message.jsonrpc !== "2.0") {
    throw new RpcError(400, INVALID_REQUEST, 'The body must be one JSON-RPC message, with "jsonrpc": "2.0".');
  }
  const { method, params = {} } = message;
  if (typeof method === "string" ? !("id" in message) : "result" in message || "error" in message) return null;
  if (typeof method !== "string" || rpcIdOf(message) === null || !isObject(params)) {
    throw new RpcError(
      400,
      INVALID_REQUEST,
      'A request needs a "method", a string or number "id", and "params" as an object.',
    );
  }

  const meta = isObject(params._meta) ? params._meta : {};
  const stated = meta[`${META}protocolVersion`];
  const header = headers["mcp-protocol-version"];
  if (stated === undefined && header !== STATELESS_REVISION) {
    if (header !== undefined && method !== "initialize") checkRevision(header, HANDSHAKE_REVISIONS);
    return { method, params, stateless: false };
  }

  if (typeof stated !== "string" || !isObject(meta[`${META}clientCapabilities`])) {
    throw new RpcError(
      400,
      INVALID_PARAMS,
      `"params._meta" needs "${META}protocolVersion" and "${META}clientCapabilities".`,
    );
  }
  checkHeader(headers, "mcp-protocol-version", stated);
  checkRevision(stated, [STATELESS_REVISION]);
  checkHeader(headers, "mcp-method", method);
  if (method === "tools/call" && typeof params.name === "string") checkHeader(headers, "mcp-name", params.name);
  return { method, params, stateless: true };
}

function checkRevision(requested: string | string[], allowed: readonly string[]): void {
  if (allowed.includes(String(requested))) return;
  throw new RpcError(400, UNSUPPORTED_REVISION, "Unsupported protocol version.", {
    supported: REVISIONS,
    requested,
  });
}

/** A proxy may route by these headers, so they must say what the body does. */
function checkHeader(headers: IncomingHttpHeaders, name: string, expected: string): void {
  const value = headers[name];
  if (value === expected || value === `=?base64?${Buffer.from(expected).toString("base64")}?=`) return;
  throw new RpcError(400, HEADER_MISMATCH, `The ${name} header is missing, or differs from the body.`);
}
