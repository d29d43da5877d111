import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { text } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";
import { parseJson, stringifyJson } from "../../src/json.ts";
import { Shelf, shelfTools } from "./shelf.ts";

/** Servers whose routes and shapes are nothing like ours. */

export async function serve(handler, tls?) {
  const server = tls ? createTlsServer(tls, handler) : createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
}

export async function foreignHttp() {
  const shelf = new Shelf();
  const base_url = await serve(async (request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    const name = decodeURIComponent(url.pathname.slice("/docs/".length));
    const answer = (status, body = {}) => response.writeHead(status).end(stringifyJson(body));
    if (url.pathname === "/search") return answer(200, { hits: shelf.under(url.searchParams.get("q")) });
    if (request.method === "DELETE") return answer(shelf.delete(name) ? 204 : 404);
    if (request.method === "GET") return answer(shelf.has(name) ? 200 : 404, { "a/b": [shelf.get(name)] });
    const { meta, doc } = parseJson(await text(request));
    const seq = shelf.save(name, meta.version, doc);
    return answer(seq ? 412 : 201, { seq });
  });
  const url = "{base_url}/docs/{{prefix}}/{instance}/{kind}/{id}";
  const body = 'CEL: {"meta": {"version": seq}, "doc": envelope}';
  const http = {
    base_url: `${base_url}/`,
    put: { method: "patch", url, body, conflict_status: 412 },
    get: { url: 'CEL: base_url + "/docs/" + urlencode(key)', value: "/body/a~1b/0/doc" },
    list: { url: "{base_url}/search?q={prefix}", keys: 'CEL: body.hits.map(h, {"key": h.name, "seq": h.version})' },
    delete: { method: "DELETE", url },
  };
  return { store: { kind: "http", http } };
}

/** With `sessions`, it speaks only the older revision, and answers in event streams. */
export async function foreignMcp(
  sessions?: Map<string, NodeStreamableHTTPServerTransport>,
  guard = (handler) => handler,
) {
  const shelf = new Shelf();
  const withSessions = async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id)
      return sessions.has(id) ? sessions.get(id).handleRequest(request, response) : response.writeHead(404).end();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await shelfTools(shelf).connect(transport);
    return transport.handleRequest(request, response);
  };
  const stateless = () => toNodeHandler(createMcpHandler(() => shelfTools(shelf), { legacy: "reject" }));
  const endpoint = await serve(guard(sessions ? withSessions : stateless()));
  const mcp = {
    server: "shelf",
    put: {
      tool: "shelve",
      args: '{"name": "{key}", "version": "{envelope.seq}", "doc": "{envelope}"}',
      ok: 'CEL: result.structuredContent.outcome == "saved"',
      conflict: "/result/structuredContent/blocker",
    },
    get: {
      tool: "fetch",
      args: '{"name": {{key}}}',
      value: "result.structuredContent.doc",
      absent: 'CEL: result.isError && result.text.contains("not on the shelf")',
    },
    list: {
      tool: "browse",
      args: 'CEL: {"start": prefix}',
      keys: 'CEL: result.structuredContent.map(h, {"key": h.name, "seq": h.version})',
    },
    delete: { tool: "discard" },
  };
  return { mcp: { servers: [{ name: "shelf", endpoint }] }, store: { kind: "mcp", mcp } };
}
