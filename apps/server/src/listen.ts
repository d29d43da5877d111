import type { AddressInfo } from "node:net";
import { FatalError, messageOf, pause } from "@statekeel/base";
import type { FastifyInstance } from "fastify";
import type { ServerConfig } from "./config.ts";

/** Returns the URL that the server listens at. */
export async function listen(server: FastifyInstance, { host, port, certificate }: ServerConfig): Promise<string> {
  try {
    // A burst of agents that each open a connection must queue, not wait a second for a lost SYN.
    await server.listen({ host, port, backlog: 4096 });
  } catch (error) {
    const taken = (error as { code?: string }).code === "EADDRINUSE";
    throw new FatalError(
      taken
        ? `Port ${port} on ${host} is in use. Stop what holds it, or choose another with --port.`
        : `Cannot listen on ${host}:${port} (${messageOf(error)}). Check --host and --port.`,
    );
  }
  return `${certificate ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${(server.server.address() as AddressInfo).port}`;
}

/**
 * Serves on for `delayMs`, asking clients to close their connections. Then it stops listening, and
 * resolves when the requests in hand have their answers, or after `limitMs`.
 */
export async function drain(server: FastifyInstance, delayMs: number, limitMs: number): Promise<void> {
  server.server.prependListener("request", (_request, response) => response.setHeader("connection", "close"));
  await pause(delayMs);
  // Node closes only the connections that are idle at the start. The others would stay for a keep-alive period.
  const sweeper = setInterval(() => server.server.closeIdleConnections(), 20);
  const limit = setTimeout(() => server.server.closeAllConnections(), limitMs);
  await server.close();
  clearInterval(sweeper);
  clearTimeout(limit);
}
