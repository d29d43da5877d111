import { isLoopback } from "@statekeel/api";
import { FatalError } from "@statekeel/base";
import { ROLES } from "@statekeel/cluster";
import { CREDENTIAL_KIND } from "@statekeel/machine";
import { ENVELOPE_BYTES_DEFAULT } from "@statekeel/schemas";
import type { RoleSettings, ServerConfig } from "@statekeel/server/config";
import { locateStore } from "../location.ts";
import type { ServeOptions } from "../options.ts";
import { readCredentials } from "./credentials.ts";

const EVERY_ADDRESS = ["0.0.0.0", "::"];

function checkListenOptions({ host, role, kafka, advertise, tokens }: ServeOptions): void {
  if (role && !kafka && new Set(role).size < 3) {
    throw new FatalError("--role needs --kafka and --redis. An embedded store is one process with every role.");
  }
  if (!tokens && !isLoopback(host) && (!role || role.includes("api"))) {
    throw new FatalError(
      `--host ${host} is not loopback, and the store has no tokens, so anyone could use it. Add --tokens, or use 127.0.0.1.`,
    );
  }
  if (EVERY_ADDRESS.includes(host) && kafka && !advertise && (role?.includes("writer") ?? true)) {
    throw new FatalError(`With --host ${host}, other processes cannot tell where this one is. Add --advertise.`);
  }
}

export function roleSettings(options: ServeOptions): RoleSettings {
  const history = options.retainHistory ?? [];
  if (new Set(history.map(({ kind }) => kind)).size < history.length) {
    throw new FatalError("--retain-history has two rules for the same keys. Keep one.");
  }
  return {
    policy: {
      envelopeBytesMax: options.maxEnvelopeBytes ?? ENVELOPE_BYTES_DEFAULT,
      latestOnlyKinds: [...new Set([CREDENTIAL_KIND, ...(options.latestOnly ?? [])])],
    },
    retention: { history, tasksMs: options.retainTasks, callsMs: options.retainCalls },
    eraseWithinMs: options.eraseWithin,
  };
}

/** Checks the flags against each other, and reads the files that they name. */
export function serverConfig(options: ServeOptions, release: string): ServerConfig {
  const location = locateStore(options);
  checkListenOptions(options);
  const { host, port, advertise, logLevel, clientTimeout: clientTimeoutMs, stopDelay: stopDelayMs } = options;
  const roles = ROLES.filter((role) => options.role?.includes(role) ?? true);
  return {
    ...roleSettings(options),
    ...readCredentials(options),
    location,
    roles,
    host,
    port,
    advertise,
    clientTimeoutMs,
    stopDelayMs,
    logLevel,
    release,
  };
}
