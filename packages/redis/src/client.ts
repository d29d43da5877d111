import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { FatalError, isCertificateFault, messageOf, withTimeout } from "@statekeel/base";
import { Cluster, Redis, type RedisOptions } from "ioredis";
import type { RedisTarget } from "./url.ts";

export type RedisClient = Redis | Cluster;

export interface RedisSettings {
  target: RedisTarget;
  namespace: string;
  /** Authorities and a client certificate, for a target with TLS. */
  tls?: ConnectionOptions | undefined;
  sentinelPassword?: string | undefined;
}

/** A Redis that says nothing for this long, with a command outstanding, is taken for gone. */
const SILENCE_MS = 3000;

const retryStrategy = (attempt: number): number => Math.min(attempt * 20, 200);

function createClient({ target, tls = {}, sentinelPassword }: RedisSettings): RedisClient {
  const { mode, nodes, username, password, db } = target;
  const tlsFor = (host: string | undefined): ConnectionOptions | undefined =>
    target.tls ? { ...tls, ...(mode === "single" && host && !isIP(host) && { servername: host }) } : undefined;
  const common = {
    username,
    password,
    tls: tlsFor(nodes[0]?.host),
    // Callers decide what to send again, from the view's watermark.
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: SILENCE_MS,
    socketTimeout: SILENCE_MS,
    maxLoadingRetryTime: 100,
  } satisfies RedisOptions;
  const lazy = { lazyConnect: true, enableOfflineQueue: false };
  if (mode === "cluster") {
    // Certificates name hosts, so leave the names for the sockets to resolve.
    const dnsLookup = (host: string, done: (error: null, address: string) => void): void => done(null, host);
    return new Cluster(nodes, {
      ...lazy,
      redisOptions: common,
      clusterRetryStrategy: retryStrategy,
      maxRedirections: 4,
      dnsLookup,
    });
  }
  // After a failover, the old primary may still be there as a replica.
  const single = {
    ...common,
    ...lazy,
    db,
    retryStrategy,
    reconnectOnError: ({ message }: Error) => message.startsWith("READONLY"),
  };
  if (mode === "single") return new Redis({ ...single, ...nodes[0] });
  return new Redis({
    ...single,
    sentinels: nodes,
    name: target.primary,
    sentinelPassword,
    sentinelTLS: common.tls,
    enableTLSForSentinelMode: target.tls,
    sentinelRetryStrategy: retryStrategy,
    sentinelCommandTimeout: SILENCE_MS,
    failoverDetector: true,
  });
}

/** Says whether waiting could help. */
function explainFailure(error: unknown, { place, tls }: RedisTarget): Error {
  if (error instanceof FatalError) return error;
  const reason = messageOf(error);
  if (/WRONGPASS|NOAUTH|DB index/.test(reason)) {
    return new FatalError(`${place} refused us (${reason}). Check the user, password and database in --redis.`);
  }
  if (/NOPERM/.test(reason)) {
    return new FatalError(`${place} refused us (${reason}). Give the user the rights that docs/settings.md lists.`);
  }
  if (/cluster support disabled|unknown command.*sentinel/i.test(reason)) {
    return new FatalError(`${place} is a plain Redis (${reason}). Begin --redis with redis://.`);
  }
  if (isCertificateFault(error)) {
    return new FatalError(`TLS with ${place} failed (${reason}). Check --redis-ca, --redis-cert and --redis-key.`);
  }
  return new Error(`${place} does not answer ${tls ? "over TLS" : "without TLS"} (${reason})`);
}

/** Connects, or throws. Afterwards the client reconnects by itself, and fails commands in the meantime. */
async function connectRedis(settings: RedisSettings): Promise<RedisClient> {
  const client = createClient(settings);
  let failure: unknown;
  const note = (error: Error & { lastNodeError?: Error }): void => {
    failure ??= error.lastNodeError ?? error;
  };
  client.on("error", note).on("node error", note);
  try {
    await withTimeout(client.connect(), 2 * SILENCE_MS, "it");
    if (failure && settings.target.mode === "single") throw failure;
    return client;
  } catch (error) {
    client.disconnect();
    throw failure ?? error;
  }
}

export function primariesOf(client: RedisClient): Redis[] {
  return client instanceof Cluster ? client.nodes("master") : [client];
}

export async function checkServers(client: RedisClient, { place }: RedisTarget): Promise<void> {
  for (const server of primariesOf(client)) {
    const info = await server.info();
    const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1] ?? "noeviction";
    if (policy !== "noeviction") {
      throw new FatalError(
        `${place} has maxmemory-policy ${policy}, so it may drop part of a view. Set it to noeviction.`,
      );
    }
    if (server === client && info.includes("cluster_enabled:1")) {
      throw new FatalError(`${place} is a cluster. Begin --redis with redis+cluster://.`);
    }
  }
}

/** Makes one attempt to open something on its own connections. It throws a `FatalError` for what waiting will not cure. */
export async function openOnRedis<Opened extends object>(
  settings: RedisSettings,
  open: (connect: () => Promise<RedisClient>, close: () => void) => Promise<Opened>,
): Promise<Opened> {
  const clients: RedisClient[] = [];
  const close = (): void => {
    for (const client of clients) client.disconnect();
  };
  try {
    return await open(async () => clients[clients.push(await connectRedis(settings)) - 1] as RedisClient, close);
  } catch (error) {
    close();
    throw explainFailure(error, settings.target);
  }
}
