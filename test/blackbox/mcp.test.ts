import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { BACKENDS, deploy, EMBEDDED } from "../support/deployment.ts";
import { callTool, HANDSHAKE, rpc, STATELESS } from "../support/mcp.ts";

describe.each(BACKENDS.flatMap((shape) => [STATELESS, HANDSHAKE].map((revision) => ({ ...shape, revision }))))(
  "MCP $revision: $name",
  ({ revision, ...shape }) => {
    test("the SDK's client uses every state tool, and its checks of our schemas pass", async () => {
      const { http } = await deploy(shape);
      const versionNegotiation = { mode: revision === STATELESS ? { pin: revision } : "legacy" };
      const client = new Client({ name: "test", version: "1" }, { versionNegotiation });
      const transport = new StreamableHTTPClientTransport(new URL("/mcp", http.url));
      await client.connect(transport);
      onTestFinished(() => client.close());
      expect([client.getNegotiatedProtocolVersion(), transport.sessionId]).toEqual([revision, undefined]);
      expect(client.getServerCapabilities()).toEqual({ tools: {} });
      expect((await client.listTools()).tools.map(({ name }) => name)).toContain("state.commit");

      const call = async (name, args) => {
        const result = await client.callTool({ name, arguments: args });
        expect(result.isError).toBeUndefined();
        return result.structuredContent;
      };
      const key = "p/a/run/1";
      expect(await call("state.get", { key, seq: null })).toEqual({ state: null, revision: "" });
      const stored = await call("state.put", { key, seq: 7, state: { state: "s" }, _meta: { trace: 1 } });
      expect(await call("state.put", { key, seq: 2, state: { state: "s" } })).toEqual({ ok: false, latest: 7 });
      expect(await call("state.get", { key })).toEqual({ state: { state: "s" }, revision: stored.revision });
      expect(await call("state.list", { prefix: "p/" })).toEqual({ keys: [{ key, seq: 7 }] });
      expect((await call("state.commit", { ops: [{ op: "put", key, seq: 8, state: { state: 8 } }] })).ok).toBe(
        true,
      );
      expect((await call("state.batch", { ops: [{ op: "get", key, seq: 7 }] })).results[0].state).toEqual({
        state: "s",
      });
      expect(await call("state.delete", { key })).toEqual({ ok: true });
      expect((await call("state.history", { key })).versions).toHaveLength(3);
      await expect(call("state.get", { kye: key })).rejects.toThrow(/Unknown field "kye"/);
    });

    test("envelopes keep their bytes, and the largest fits an 8 MiB response", async () => {
      const { http } = await deploy(shape);
      const envelope = String.raw`{"state": {"b":9007199254740993,"a":1.0,"s":"\ud83d\u0000","__proto__":1}}`;
      await callTool(http, revision, "state.put", `{"key":"k","seq":1,"state":${envelope}}`);
      expect((await http.call("state.get", { key: "k" })).text).toBe(envelope);
      expect((await callTool(http, revision, "state.get", { key: "k" })).text).toContain(
        `"structuredContent":{"state":${envelope},`,
      );

      const state = "x".repeat(8 * 2 ** 20 - 64 * 1024 - 12);
      await callTool(http, revision, "state.put", { key: "k", seq: 2, state: { state } });
      const answer = await callTool(http, revision, "state.get", { key: "k" });
      expect(answer.body.result.structuredContent.state.state.length).toBe(state.length);
      expect(answer.text.length).toBeLessThan(8 * 2 ** 20);
    });
  },
);

test("faults of protocol are JSON-RPC errors", async () => {
  const { http } = await deploy(EMBEDDED);
  const post = (body) => http.send("POST", "/mcp", body);
  const cases = [
    [post("{"), 400, -32700],
    [post("[]"), 400, -32600],
    [post({ jsonrpc: "2.0", id: null, method: "ping" }), 400, -32600],
    [http.send("GET", "/mcp"), 405, -32600],
    [rpc(http, HANDSHAKE, "prompts/list"), 200, -32601],
    [rpc(http, STATELESS, "initialize"), 404, -32601],
    [rpc(http, "2099-01-01", "tools/list"), 400, -32022],
    [rpc(http, STATELESS, "tools/list", "", { "mcp-method": "other" }), 400, -32020],
    [rpc(http, STATELESS, "tools/call", '"name":"state.list"'), 400, -32020],
    [rpc(http, HANDSHAKE, "tools/list", "", { "mcp-protocol-version": STATELESS }), 400, -32602],
    [callTool(http, STATELESS, "constructor", {}), 200, -32602],
    [rpc(http, HANDSHAKE, "tools/call", '"name":{"toString":1}'), 200, -32602],
  ];
  for (const [pending, status, code] of cases) {
    const answer = await pending;
    expect.soft([answer.status, answer.body.error.code], answer.text).toEqual([status, code]);
  }
  expect(await post({ jsonrpc: "2.0", method: "notifications/initialized" })).toMatchObject({
    status: 202,
    text: "",
  });
});

test("the OpenAPI document and the MCP tools describe the same operations", async () => {
  const { http } = await deploy(EMBEDDED);
  const { paths } = (await http.send("GET", "/openapi.json")).body;
  const { tools } = (await rpc(http, HANDSHAKE, "tools/list")).body.result;
  expect(tools.length).toBeGreaterThanOrEqual(7);
  for (const { name, inputSchema } of tools) {
    expect(paths[`/v1/${name}`].post.requestBody.content["application/json"].schema).toEqual(inputSchema);
  }
  expect(tools[0].inputSchema).toMatchObject({
    additionalProperties: false,
    required: ["key", "seq", "state"],
    properties: { seq: { type: "integer", minimum: 1 }, state: { type: "object" } },
  });
  expect(Object.keys(paths["/v1/kv/{key}"])).toEqual(["put", "patch", "get", "delete"]);
});
