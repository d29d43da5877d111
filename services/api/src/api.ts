import type { FastifyInstance } from "fastify";
import { type ApiOptions, Service } from "./service.ts";
import { serveArchive } from "./transports/http/archive.ts";
import { serveConsole } from "./transports/http/console.ts";
import { serveFeed } from "./transports/http/feed.ts";
import { forwardWhileNotServing } from "./transports/http/forwarding.ts";
import { refuseForeignPages } from "./transports/http/loopback.ts";
import { serveMultiplex } from "./transports/http/multiplex.ts";
import { serveOpenApi } from "./transports/http/openapi.ts";
import { serveOperations } from "./transports/http/operations.ts";
import { serveRest } from "./transports/http/rest.ts";
import { serveMcp } from "./transports/mcp/route.ts";

export function serveApi(server: FastifyInstance, options: ApiOptions): void {
  const service = new Service(options);
  void server.register(async (api) => {
    if (!options.tokens) api.addHook("onRequest", refuseForeignPages);
    forwardWhileNotServing(api, service);
    serveOperations(api, service);
    serveMultiplex(api, service);
    serveRest(api, service);
    serveMcp(api, service);
    serveFeed(api, service);
    serveArchive(api, service);
    serveOpenApi(api, options.version);
    if (options.console) serveConsole(api, options.console);
  });
}
