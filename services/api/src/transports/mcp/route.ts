import { asProblem, discardBody, JSON_TYPE } from "@statekeel/http";
import { BATCH_BYTES_MAX, Problem, parseRequest, quoted, serialize } from "@statekeel/schemas";
import type { FastifyInstance } from "fastify";
import type { Service } from "../../service.ts";
import type { Caller } from "../../store/caller.ts";
import {
  type Fields,
  HANDSHAKE_REVISIONS,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  INVALID_REQUEST,
  META,
  METHOD_NOT_FOUND,
  PARSE_ERROR,
  REVISIONS,
  RpcError,
  type RpcRequest,
  readRequest,
  rpcIdOf,
} from "./protocol.ts";
import { callTool, listTools } from "./tools.ts";

/** With `listChanged`, every agent would hold a stream open. */
const capabilities = { tools: {} };
const CACHING = { ttlMs: 60_000, cacheScope: "private" };

async function respond(
  service: Service,
  { method, params, stateless }: RpcRequest,
  caller: Caller,
): Promise<Fields> {
  if (method === "tools/call") return callTool(service, params, caller);
  if (method === "tools/list") return { ...listTools(caller.token), ...(stateless && CACHING) };

  const serverInfo = { name: "statekeel", version: service.options.version };
  if (stateless && method === "server/discover") {
    return { supportedVersions: REVISIONS, capabilities, ...CACHING, _meta: { [`${META}serverInfo`]: serverInfo } };
  }
  if (!stateless && method === "initialize") {
    const protocolVersion =
      HANDSHAKE_REVISIONS.find((known) => known === params.protocolVersion) ?? HANDSHAKE_REVISIONS[0];
    return { protocolVersion, capabilities, serverInfo };
  }
  if (!stateless && method === "ping") return {};
  throw new RpcError(stateless ? 404 : 200, METHOD_NOT_FOUND, `There is no method ${quoted(method)}.`);
}

function asRpcError(service: Service, error: unknown, parsed: boolean): RpcError {
  if (error instanceof RpcError) return error;
  const { status, code, detail } = asProblem(error, service.options.logger);
  if (code !== "bad_request" && code !== "too_large") return new RpcError(status, INTERNAL_ERROR, detail, { code });
  return parsed
    ? new RpcError(200, INVALID_PARAMS, detail, { code })
    : new RpcError(status, code === "bad_request" ? PARSE_ERROR : INVALID_REQUEST, detail, { code });
}

export function serveMcp(server: FastifyInstance, service: Service): void {
  server.post("/mcp", async (request, reply) => {
    const { incoming, caller } = service.admit(reply);
    let message: unknown;
    try {
      message = parseRequest(await incoming.body(BATCH_BYTES_MAX));
      const rpc = readRequest(message, request.headers);
      if (!rpc) return reply.code(202).send();
      const result = await respond(service, rpc, caller);
      if (rpc.stateless) result.resultType = "complete";
      reply.header("content-type", JSON_TYPE);
      return serialize({ jsonrpc: "2.0", id: rpcIdOf(message), result });
    } catch (thrown) {
      // A body that was not read names no operation.
      if (message === undefined && thrown instanceof Problem)
        service.options.telemetry.metrics.operations.of("mcp", thrown.code).add();
      const { status, ...error } = asRpcError(service, thrown, message !== undefined);
      await discardBody(request.raw);
      reply.code(status).header("content-type", JSON_TYPE);
      return serialize({ jsonrpc: "2.0", id: rpcIdOf(message), error });
    }
  });

  server.route({
    method: ["GET", "DELETE"],
    url: "/mcp",
    async handler(_request, reply) {
      const error = { code: INVALID_REQUEST, message: "This server has no streams or sessions. Use POST." };
      return reply.code(405).header("allow", "POST").send({ jsonrpc: "2.0", id: null, error });
    },
  });
}
