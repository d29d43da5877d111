import type { Redis } from "ioredis";
import type { Views } from "../port.ts";
import { RedisBoard } from "./board.ts";
import { connectRedis, placeOf, type RedisSettings, refuseEviction } from "./client.ts";
import { RedisView } from "./view.ts";

export type { RedisSettings };

/** Makes one attempt. It throws a `Refusal` for what waiting will not cure. */
export async function openRedisViews(settings: RedisSettings): Promise<Views> {
  const { url, namespace } = settings;
  const clients: Redis[] = [];
  const close = async (): Promise<void> => {
    for (const client of clients) client.disconnect();
  };
  try {
    const redis = await connectRedis(settings);
    clients.push(redis);
    await refuseEviction(redis, url);
    const subscriber = await connectRedis(settings);
    clients.push(subscriber);
    return {
      location: `the keys ${namespace}:* in ${placeOf(url)}`,
      view: (shard) => new RedisView(redis, `${namespace}:{${shard.name}}`),
      board: new RedisBoard(redis, subscriber, `${namespace}:members`),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
