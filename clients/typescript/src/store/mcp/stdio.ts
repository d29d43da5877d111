import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { compileSecret } from "../secrets.ts";
import type { Section } from "../section.ts";
import { decode, encode } from "./exact.ts";

const EXIT_GRACE_MS = 2000;

/** Starts the server's process. The SDK's own stdio transport offers no way to reach a message's text. */
export async function stdioTransport(server: Section): Promise<Transport> {
  const args = server.fields.args ?? [];
  if (!Array.isArray(args)) throw server.bad("args", "must be a list.");
  const env = getDefaultEnvironment();
  const given = server.has("env") ? server.section("env") : undefined;
  for (const name of Object.keys(given?.fields ?? {}))
    env[name] = await (await compileSecret(given?.text(name) ?? "", server.at(`env.${name}`)))();

  const child = spawn(server.required("command"), args.map(String), { env, stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  const exited = new Promise((resolve) => child.once("exit", resolve));
  const transport: Transport = {
    async start() {},
    // A line feed ends a message, and in JSON it can only be white space.
    send: async (message) => void child.stdin.write(`${encode(message).replace(/[\r\n]/g, " ")}\n`),
    async close() {
      child.stdin.end();
      const timers = (["SIGTERM", "SIGKILL"] as const).map((name, at) =>
        setTimeout(() => child.kill(name), (at + 1) * EXIT_GRACE_MS),
      );
      await exited;
      timers.forEach(clearTimeout);
    },
  };
  createInterface(child.stdout).on("line", (line) => {
    const message = decode(line);
    if (message) transport.onmessage?.(message as JSONRPCMessage);
  });
  child.stdin.on("error", (error) => transport.onerror?.(error));
  child.on("close", () => transport.onclose?.());
  return transport;
}
