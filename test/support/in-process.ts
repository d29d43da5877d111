import { serveApi } from "@statekeel/api";
import { ROLES } from "@statekeel/cluster";
import { createServer } from "@statekeel/http";
import { Telemetry } from "@statekeel/telemetry";
import { pino } from "pino";
import { inject } from "vitest";
import { locateStore } from "../../apps/cli/src/location.ts";
import { roleSettings } from "../../apps/cli/src/serve/config.ts";
import { Roles } from "../../apps/server/src/roles.ts";
import { openStorage } from "../../apps/server/src/storage.ts";
import { Http } from "./http.ts";

/** An embedded store in the test's own process, which opens in milliseconds and shows its log and views. */
export const openInProcess = (folder: string, partitions?: number, options = {}) =>
  startInProcess({ folder, partitions }, ROLES, options);

/** One more API of a store on Kafka, in the test's own process. */
export function joinInProcess({ namespace, redis }, options = {}) {
  const kafka = [{ host: "127.0.0.1", port: Number(inject("kafka").address.split(":")[1]) }];
  return startInProcess(locateStore({ kafka, redis: redis.url, namespace, kafkaFlush: true }), ["api"], options);
}

async function startInProcess(location, own, options) {
  const logger = pino({ level: "silent" });
  const telemetry = new Telemetry();
  const { signal } = new AbortController();
  const settings = roleSettings({ eraseWithin: 86_400_000, ...options });
  const storage = await openStorage(location, { logger, signal });
  const roles = await Roles.start(
    { ...storage, logger, telemetry },
    { id: "test", address: "", roles: own, release: "", linkKey: "" },
    settings,
    signal,
  );
  const server = createServer(logger, { describeRoutes: "", clientTimeoutMs: 30_000 });
  serveApi(server, {
    opening: Promise.resolve(roles.store),
    policy: settings.policy,
    version: "",
    logger,
    telemetry,
  });
  const http = new Http(await server.listen({ host: "127.0.0.1", port: 0 }));
  const close = async () => {
    await server.close();
    await roles.stop();
    await storage.close();
  };
  return { ...storage, roles, http, close };
}

/** Everything in the views, for comparing them. */
export async function dumpViews({ log, views }) {
  const dump = {};
  for (const { id } of log.partitions) {
    const view = views.view(id);
    const rows = {};
    for await (const some of view.rows()) for (const [key, value] of some) rows[key] = value.toString("latin1");
    dump[id.name] = { rows, index: (await view.scan([{ prefix: "", limit: 1e6 }])).values[0] };
  }
  return dump;
}
