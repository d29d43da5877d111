import { Keyring, newSecret, serveApi } from "@statekeel/api";
import { createServer } from "@statekeel/http";
import { Http } from "../http.ts";
import { bearer } from "../tokens.ts";
import { TENANT } from "./names.ts";

/** A second API before an in-process store, with a client whose token reaches only the tenant. */
export async function serveTenant({ roles: { store, backends } }) {
  const { logger, telemetry } = backends;
  const { secret, sha256 } = newSecret();
  const token = { name: "tenant", access: "read", prefixes: TENANT.prefix, principals: TENANT.principal, sha256 };
  const server = createServer(logger, { describeRoutes: "", clientTimeoutMs: 30_000 });
  serveApi(server, {
    opening: Promise.resolve(store),
    policy: store.policy,
    tokens: { value: new Keyring([token]), refresh() {} },
    version: "",
    logger,
    telemetry,
  });
  const http = new Http(await server.listen({ host: "127.0.0.1", port: 0 }), bearer(secret));
  return { http, close: () => server.close() };
}
