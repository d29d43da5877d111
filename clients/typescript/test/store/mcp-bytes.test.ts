import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseJson, RawJson, stringifyJson } from "../../src/json.ts";
import { envelope, opened } from "./contract.ts";
import { answer } from "./echo-server.js";
import { serve } from "./foreign-servers.ts";

const STATE = '{"big":9007199254740993,"float":1.0,"2":0,"1":0,"end":0}';
const sent = envelope(1, new RawJson(STATE));

const overHttp = (type, frame) => async () => ({
  endpoint: await serve(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const body = answer(await text(request));
    response.writeHead(body ? 200 : 202, { "content-type": type }).end(body && frame(body));
  }),
});

describe.each([
  ["JSON", overHttp("application/json", String)],
  ["SSE with CRLF", overHttp("text/event-stream", (body) => `data: ${body}\r\n\r\n`)],
  ["SSE", overHttp("text/event-stream", (body) => `data: ${body}\n\n`)],
  [
    "stdio",
    async () => ({
      command: process.execPath,
      args: [fileURLToPath(new URL("echo-server.js", import.meta.url)), "stdio"],
    }),
  ],
])("over %s", (_, start) => {
  const open = async (server) =>
    opened({ kind: "mcp", timeout: "1m", mcp: { server: "s" } }, { servers: [{ name: "s", ...server }] });

  test("the adapter sends exact bytes, and reads large integers exactly", async () => {
    const store = await open(await start());
    await store.put("k", 1, sent);
    expect((await store.get("received")).state).toBe(stringifyJson(sent));
    expect((await store.get("k")).state.big).toBe(9007199254740993n);
  });

  test("the SDK alone changes them, which is why the adapter wraps it", async () => {
    const server = await start();
    const client = new Client({ name: "test", version: "1" });
    await client.connect(
      server.endpoint
        ? new StreamableHTTPClientTransport(new URL(server.endpoint))
        : new StdioClientTransport(server),
    );
    onTestFinished(() => client.close());
    const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent.state;

    await call("state.put", { state: JSON.parse(stringifyJson(sent)) });
    expect((await call("state.get", { key: "received" })).state).toContain(
      '{"1":0,"2":0,"big":9007199254740992,"float":1,"end":0}',
    );
    await expect(call("state.put", { state: parseJson(stringifyJson(sent)) })).rejects.toThrow(/BigInt/);
    if (!server.endpoint) return;
    await (await open(server)).put("k", 1, sent);
    expect((await call("state.get", { key: "k" })).state.big).toBe(9007199254740992);
  });
});
