import { messageOf, Refusal } from "@statekeel/base";
import { Redis } from "ioredis";

export interface RedisSettings {
  url: string;
  namespace: string;
}

/** A Redis that says nothing for this long, with a command outstanding, is taken for gone. */
const SILENCE_MS = 3000;

/** The URL without its credentials. */
export function placeOf(url: string): string {
  return `Redis at ${new URL(url).host}`;
}

/** Connects, or throws. Afterwards the client reconnects by itself, and fails commands in the meantime. */
export async function connectRedis({ url }: RedisSettings): Promise<Redis> {
  const redis = new Redis(url, {
    lazyConnect: true,
    // Callers decide what to send again, from the view's stamp.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    retryStrategy: (attempt) => Math.min(attempt * 20, 200),
    connectTimeout: SILENCE_MS,
    socketTimeout: SILENCE_MS,
    maxLoadingRetryTime: 100,
    // After a failover, the name may lead to the new primary.
    reconnectOnError: (error) => error.message.startsWith("READONLY"),
  });
  let failure: unknown;
  redis.on("error", (error) => {
    failure = error;
  });
  try {
    await redis.connect();
    if (failure) throw failure;
    return redis;
  } catch (error) {
    redis.disconnect();
    const reason = messageOf(failure ?? error);
    if (/WRONGPASS|NOAUTH|NOPERM|DB index/.test(reason)) {
      throw new Refusal(
        `${placeOf(url)} refused us (${reason}). Check the user, password and database in --redis.`,
      );
    }
    throw new Error(`${placeOf(url)} does not answer (${reason})`);
  }
}

export async function refuseEviction(redis: Redis, url: string): Promise<void> {
  const policy = /^maxmemory_policy:(\S+)/m.exec(await redis.info("memory"))?.[1];
  if (policy !== undefined && policy !== "noeviction") {
    throw new Refusal(
      `${placeOf(url)} has maxmemory-policy ${policy}, so it may drop part of a view. Set it to noeviction.`,
    );
  }
}
