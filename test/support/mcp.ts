import type { Http } from "./http.ts";

export const STATELESS = "2026-07-28";
export const HANDSHAKE = "2025-11-25";

/** Speaks MCP by hand, so that a test controls every byte. `params` is the JSON text of its members. */
export function rpc(http: Http, revision: string, method: string, params = "", headers = {}) {
  const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"${revision}","io.modelcontextprotocol/clientCapabilities":{}}`;
  const members = [params, revision === HANDSHAKE ? "" : meta].filter(Boolean).join();
  return http.send("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{${members}}}`, {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": revision,
    ...(revision !== HANDSHAKE && { "mcp-method": method }),
    ...headers,
  });
}

export function callTool(http: Http, revision: string, name: string, args: unknown) {
  const text = typeof args === "string" ? args : JSON.stringify(args);
  return rpc(
    http,
    revision,
    "tools/call",
    `"name":"${name}","arguments":${text}`,
    revision === HANDSHAKE ? {} : { "mcp-name": name },
  );
}
