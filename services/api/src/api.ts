import type { FastifyInstance } from "fastify";
import { serveArchive } from "./archive/routes.ts";
import { serveFeed } from "./feed/route.ts";
import { serveConsole } from "./http/console.ts";
import { refuseForeignPages } from "./http/loopback.ts";
import { serveMultiplex } from "./http/multiplex.ts";
import { serveOpenApi } from "./http/openapi.ts";
import { serveOperations } from "./http/operations.ts";
import { serveRest } from "./http/rest.ts";
import { serveMcp } from "./mcp/route.ts";
import { type ApiOptions, Service } from "./service.ts";

export function serveApi(server: FastifyInstance, options: ApiOptions): void {
  const service = new Service(options);
  void server.register(async (api) => {
    if (!options.tokens) api.addHook("onRequest", refuseForeignPages);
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
