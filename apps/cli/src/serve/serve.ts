import { once } from "node:events";
import type { Server as HttpsServer } from "node:https";
import { hostname } from "node:os";
import { fileURLToPath } from "node:url";
import { isLoopback, serveApi } from "@statekeel/api";
import { type Logger, messageOf, Refusal } from "@statekeel/base";
import { createServer } from "@statekeel/http";
import { HOLD_MS } from "@statekeel/schemas";
import { Telemetry } from "@statekeel/telemetry";
import { ROLES } from "@statekeel/views";
import { type LinkSecrets, memberKey, newLinkKey, serveWriter } from "@statekeel/writer";
import type { Command } from "commander";
import { type Location, locateStore } from "../location.ts";
import { createLogger } from "../logger.ts";
import type { ServeOptions } from "../options.ts";
import { openStorage } from "../storage.ts";
import type { Credentials } from "./credentials.ts";
import { readCredentials } from "./credentials.ts";
import { serveHealth } from "./health.ts";
import { checkListenOptions, drain, listen } from "./listen.ts";
import { Roles } from "./roles.ts";
import { type RoleSettings, roleSettings } from "./settings.ts";

/** Time for a load balancer to notice that this process is no longer ready. */
const STOP_DELAY_MS = 1000;
/** Beside the bundle. */
const CONSOLE_FOLDER = fileURLToPath(new URL("console", import.meta.url));
const DRAIN_MS = HOLD_MS + 2000;

function announce(
  url: string,
  roles: readonly string[],
  location: string,
  options: ServeOptions,
  logger: Logger,
): void {
  logger.info({ url }, `ready at ${url} as ${roles.join(", ")}, with the log in ${location}`);
  if (!options.tlsCert && !isLoopback(options.host)) {
    logger.warn(
      "this port is plain HTTP, so whoever can read the network can read tokens and data: add --tls-cert",
    );
  }
  if (!roles.includes("api") || options.tokens) return;
  const put = `curl ${url}/v1/state.put -d '{"key":"demo/a1/run/1","seq":1,"state":{"state":{"step":"hello"}}}'`;
  // On standard error, to be copied as it is: a JSON log line would escape its quotes.
  if (logger.isLevelEnabled("info")) {
    process.stderr.write(
      `\nStore a checkpoint, and read it back:\n  ${put}\n  curl ${url}/v1/kv/demo/a1/run/1\nLook inside at ${url}/console\n\n`,
    );
  }
}

/** The flags, checked against each other, with the files that they name already read. */
interface Checked {
  options: ServeOptions;
  location: Location;
  settings: RoleSettings;
  credentials: Credentials;
}

export function checkOptions(options: ServeOptions): Checked {
  const location = locateStore(options);
  checkListenOptions(options);
  return { options, location, settings: roleSettings(options), credentials: readCredentials(options) };
}

/** Works on a store from when it is ready until it is told to stop. */
type Simulation = (url: string, stop: AbortSignal) => Promise<void>;

async function run(
  { options, location, settings, credentials: { tokens, certificate } }: Checked,
  version: string,
  logger: Logger,
  stop: AbortSignal,
  simulate: Simulation | undefined,
): Promise<void> {
  const names = ROLES.filter((role) => options.role?.includes(role) ?? true);
  const { policy } = settings;
  const telemetry = new Telemetry();
  await telemetry.export(version, logger);
  let roles: Roles | undefined;
  let opened: (roles: Roles) => void = () => {};
  const opening = new Promise<Roles>((resolve) => {
    opened = resolve;
  });

  const linkKey = names.includes("writer") && options.kafka ? newLinkKey() : undefined;
  let secrets: LinkSecrets | undefined;

  const hasApi = names.includes("api");
  const server = createServer(logger, {
    describeRoutes: hasApi ? "/openapi.json lists the routes." : "This process does not have the api role.",
    clientTimeoutMs: options.clientTimeout,
    tls: certificate && {
      ...certificate.value,
      pskCallback: (_socket, offered) => memberKey(secrets, offered),
    },
  });
  tokens?.follow("tokens", logger, telemetry.metrics);
  certificate?.follow("tls", logger, telemetry.metrics, (next) =>
    (server.server as HttpsServer).setSecureContext(next),
  );
  serveHealth(server, telemetry, async () => {
    if (stop.aborted) throw new Error("the process is stopping");
    if (!roles) throw new Error("the process has not reached its back ends yet");
    await roles.probe();
  });
  if (hasApi)
    serveApi(server, {
      opening: opening.then(({ store }) => store),
      policy,
      tokens,
      console: { folder: CONSOLE_FOLDER, demo: !!simulate },
      version,
      logger,
      telemetry,
    });
  if (linkKey) serveWriter(server, () => roles && secrets && { writer: roles.writer, secrets });

  // Listening comes first, so that probes are answered and requests held while a back end starts.
  const url = await listen(server, options);
  if (options.kafka) logger.info({ url }, `listening at ${url}`);
  const eraseWithinMs = names.includes("writer") ? settings.eraseWithinMs : undefined;
  const storage = await openStorage(location, { logger, signal: stop, eraseWithinMs });
  if (linkKey) secrets = { identity: storage.identity, linkKey };
  roles = await Roles.start(
    { ...storage, logger, telemetry },
    { id: `${hostname()} ${url}`, address: options.advertise ?? url, roles: names, linkKey },
    settings,
    stop,
  );
  opened(roles);
  announce(url, names, storage.log.location, options, logger);

  await simulate?.(url, stop);
  if (!stop.aborted) await once(stop, "abort");
  logger.info("stopping: handing over partitions and finishing requests");
  const { roster } = roles.backends;
  await roles.leave();
  const otherApi = roster.members.some((member) => member.roles.includes("api"));
  await drain(server, hasApi ? (options.stopDelay ?? (otherApi ? STOP_DELAY_MS : 0)) : 0, DRAIN_MS);
  await roles.stop();
  await telemetry.stop();
  await storage.close();
  logger.info("stopped");
}

/** Runs until SIGTERM or SIGINT, and returns the exit code. */
export async function runUntilStopped(checked: Checked, version: string, simulate?: Simulation): Promise<number> {
  const logger = await createLogger(checked.options.logLevel);
  // Whatever this process creates holds users' data, or locks it.
  process.umask(0o077);
  const stopping = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stopping.abort());
  try {
    await run(checked, version, logger, stopping.signal, simulate);
    return 0;
  } catch (error) {
    if (error === stopping.signal.reason) return 0;
    if (!(error instanceof Refusal)) throw error;
    process.stderr.write(`statekeel cannot start: ${error.message}\n`);
    return 1;
  }
}

export function serve(command: Command, version: string): Promise<number> {
  try {
    return runUntilStopped(checkOptions(command.opts()), version);
  } catch (error) {
    return command.error(`error: ${messageOf(error)}`);
  }
}
