import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { text } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { parseJson, stringifyJson } from "../../src/json.ts";

/** Servers whose routes and shapes are nothing like ours. */

export async function serve(handler, tls?) {
  const server = tls ? createTlsServer(tls, handler) : createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
}

class Shelf extends Map {
  /** Gives the version in the way, if there is one. */
  save(name, version, doc) {
    const old = this.get(name);
    if (old && old.version >= version && stringifyJson(old.doc) !== stringifyJson(doc)) return old.version;
    this.set(name, { name, version, doc });
    return undefined;
  }

  under(start) {
    const live = [...this.values()].filter(({ name, doc }) => name.startsWith(start) && doc.state !== null);
    return live.map(({ name, version }) => ({ name, version })).reverse();
  }
}

export async function httpStranger() {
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

function shelfTools(shelf) {
  const server = new McpServer({ name: "shelf", version: "1.0.0" });
  const tool = (name, shape, run) =>
    server.registerTool(name, { inputSchema: z.object(shape) }, async (args) => ({
      content: [{ type: "text", text: stringifyJson(run(args)) }],
    }));
  const name = z.string();
  // The SDK rounds large numbers, so this server takes them inside strings.
  tool("shelve", { name, version: z.string(), doc: z.string() }, (args) => {
    const blocker = shelf.save(args.name, parseJson(args.version), parseJson(args.doc));
    return { outcome: blocker ? "stale" : "saved", blocker };
  });
  tool("fetch", { name }, (args) => {
    if (args.name === "broken") throw new Error("the disk is on fire");
    if (!shelf.has(args.name)) throw new Error("not on the shelf");
    return shelf.get(args.name);
  });
  tool("browse", { start: name }, ({ start }) => shelf.under(start));
  tool("discard", { key: name }, ({ key }) => shelf.delete(key));
  return server;
}

/** With `sessions`, it speaks only the older revision, and answers in event streams. */
export async function mcpStranger(sessions?: Map<string, NodeStreamableHTTPServerTransport>) {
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
  const endpoint = await serve(sessions ? withSessions : stateless());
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
