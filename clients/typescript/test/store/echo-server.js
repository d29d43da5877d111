// An MCP server that never parses a payload: a get answers with the very bytes of the last put's envelope.
import { createInterface } from "node:readline";

let stored = "null";

export function answer(text) {
  const { id, method, params } = JSON.parse(text);
  if (id === undefined) return undefined;
  const reply = (member) => `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${member}}`;
  const result = (value) => reply(`"result":${JSON.stringify(value)}`);
  if (method === "initialize")
    return result({
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "echo", version: "1" },
    });
  if (method === "tools/list")
    return result({ tools: ["state.put", "state.get"].map((name) => ({ name, inputSchema: { type: "object" } })) });
  if (method !== "tools/call") return reply('"error":{"code":-32601,"message":"unknown"}');
  if (params.name === "state.put") stored = /\{"v":2.*"end":0\}\}/.exec(text)[0];
  const received = JSON.stringify({ ...JSON.parse(stored), state: stored });
  const envelope = params.arguments.key === "received" ? received : stored;
  return reply(`"result":{"content":[],"structuredContent":{"ok":true,"state":${envelope}}}`);
}

if (process.argv[2] === "stdio")
  createInterface(process.stdin).on("line", (line) => console.log(answer(line) ?? ""));
