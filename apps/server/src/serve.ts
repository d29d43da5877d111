import { once } from "node:events";
import type { Server as HttpsServer } from "node:https";
import { hostname } from "node:os";
import { fileURLToPath } from "node:url";
import { isLoopback, serveApi } from "@statekeel/api";
import { FatalError, type Logger } from "@statekeel/base";
import { type LinkSecrets, memberKey, newLinkKey, offers, serveWriter } from "@statekeel/cluster";
import { createServer } from "@statekeel/http";
import { DEADLINE_MS } from "@statekeel/schemas";
import { Telemetry } from "@statekeel/telemetry";
import type { ServerConfig } from "./config.ts";
import { serveHealth } from "./health.ts";
import { drain, listen } from "./listen.ts";
import { createLogger } from "./logger.ts";
import { Roles } from "./roles.ts";
import { openStorage } from "./storage.ts";

/** Time for a load balancer to notice that this process is no longer ready. */
const STOP_DELAY_MS = 1000;
/** Beside the bundle. */
const CONSOLE_FOLDER = fileURLToPath(new URL("console", import.meta.url));
const DRAIN_MS = DEADLINE_MS + 2000;

function announce(
  url: string,
  { roles, host, tokens, certificate }: ServerConfig,
  location: string,
  logger: Logger,
): void {
  logger.info({ url }, `ready at ${url} as ${roles.join(", ")}, with the log in ${location}`);
  if (!certificate && !isLoopback(host)) {
    logger.warn(
      "this port is plain HTTP, so whoever can read the network can read tokens and data: add --tls-cert",
    );
  }
  if (!roles.includes("api") || tokens) return;
  const put = `curl ${url}/v1/state.put -d '{"key":"demo/a1/run/1","seq":1,"state":{"state":{"step":"hello"}}}'`;
  // On standard error, to be copied as it is: a JSON log line would escape its quotes.
  if (logger.isLevelEnabled("info")) {
    process.stderr.write(
      `\nStore a checkpoint, and read it back:\n  ${put}\n  curl ${url}/v1/kv/demo/a1/run/1\nLook inside at ${url}/console\n\n`,
    );
  }
}

/** Works on a store from when it is ready until it is told to stop. */
type Simulation = (url: string, stop: AbortSignal) => Promise<void>;

/** Where to reach a process that listens on every address and advertises none. */
const addressOf = (url: string): string => url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, `//${hostname()}:`);

async function run(
  config: ServerConfig,
  logger: Logger,
  stop: AbortSignal,
  simulate: Simulation | undefined,
): Promise<void> {
  const { location, policy, tokens, certificate, release } = config;
  const telemetry = new Telemetry();
  await telemetry.export(release, logger);
  let roles: Roles | undefined;
  let opened: (roles: Roles) => void = () => {};
  const opening = new Promise<Roles>((resolve) => {
    opened = resolve;
  });

  const linkKey = newLinkKey();
  let secrets: LinkSecrets | undefined;
  const [hasApi, clustered] = [config.roles.includes("api"), "kafka" in location];
  const server = createServer(logger, {
    describeRoutes: hasApi ? "/openapi.json lists the routes." : "This process does not have the api role.",
    clientTimeoutMs: config.clientTimeoutMs,
    tls: certificate && {
      ...certificate.value,
      pskCallback: (_socket, offered) => memberKey(secrets, offered),
    },
  });
  tokens?.follow("tokens", logger, telemetry.metrics);
  certificate?.follow("tls", logger, telemetry.metrics, (next) =>
    (server.server as HttpsServer).setSecureContext(next),
  );
  serveHealth(server, telemetry, async (rollout) => {
    if (stop.aborted) throw new Error("the process is stopping");
    if (!roles) throw new Error("the process has not reached its back ends yet");
    await roles.probe(rollout);
  });
  if (hasApi)
    serveApi(server, {
      opening: opening.then(({ store }) => store),
      policy,
      tokens,
      console: { folder: CONSOLE_FOLDER, demo: !!simulate },
      version: release,
      logger,
      telemetry,
    });
  // During an upgrade, any process may stand in as a writer.
  if (clustered) serveWriter(server, () => roles && secrets && { writer: roles.writer, secrets });

  // Listening comes first, so that probes are answered and requests wait while a back end starts.
  const url = await listen(server, config);
  if (clustered) logger.info({ url }, `listening at ${url}`);
  const eraseWithinMs = config.roles.includes("writer") ? config.eraseWithinMs : undefined;
  const storage = await openStorage(location, { logger, signal: stop, eraseWithinMs });
  if (clustered) secrets = { identity: storage.identity, linkKey };
  const self = {
    id: `${hostname()} ${url}`,
    address: config.advertise ?? addressOf(url),
    roles: config.roles,
    release,
    linkKey,
  };
  roles = await Roles.start({ ...storage, logger, telemetry }, self, config, stop);
  opened(roles);
  announce(url, config, storage.log.location, logger);

  await simulate?.(url, stop);
  if (!stop.aborted) await once(stop, "abort");
  logger.info("stopping: handing over partitions and finishing requests");
  const { membership } = roles.backends;
  await roles.leave();
  const otherApi = membership.members.some((member) => offers(member, "api"));
  await drain(server, hasApi ? (config.stopDelayMs ?? (otherApi ? STOP_DELAY_MS : 0)) : 0, DRAIN_MS);
  await roles.stop();
  await telemetry.stop();
  await storage.close();
  logger.info("stopped");
}

/** Runs until SIGTERM or SIGINT, and returns the exit code. */
export async function runUntilStopped(config: ServerConfig, simulate?: Simulation): Promise<number> {
  const logger = await createLogger(config.logLevel);
  // Whatever this process creates holds users' data, or locks it.
  process.umask(0o077);
  const stopping = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stopping.abort());
  try {
    await run(config, logger, stopping.signal, simulate);
    return 0;
  } catch (error) {
    if (error === stopping.signal.reason) return 0;
    if (!(error instanceof FatalError)) throw error;
    process.stderr.write(`statekeel cannot start: ${error.message}\n`);
    return 1;
  }
}
