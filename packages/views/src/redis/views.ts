import { randomBytes } from "node:crypto";
import type { Shard } from "@statekeel/schemas";
import type { Views } from "../port.ts";
import { RedisBoard } from "./board.ts";
import {
  type Client,
  checkServers,
  connectRedis,
  explainFailure,
  fullestServer,
  type RedisSettings,
  renewFiles,
} from "./client.ts";
import { RedisClock } from "./clock.ts";
import { RedisSpare, RedisView } from "./view.ts";

export type { RedisSettings };

/** Makes one attempt. It throws a `Refusal` for what waiting will not cure. */
export async function openRedisViews(settings: RedisSettings): Promise<Views> {
  const { target, namespace } = settings;
  const clients: Client[] = [];
  const connect = async (): Promise<Client> => {
    const client = await connectRedis(settings);
    clients.push(client);
    return client;
  };
  let clock: RedisClock | undefined;
  const close = async (): Promise<void> => {
    clock?.close();
    for (const client of clients) client.disconnect();
  };
  try {
    const redis = await connect();
    await checkServers(redis, target);
    const board = await RedisBoard.open(redis, await connect(), `${namespace}:members`);
    clock = await RedisClock.open(redis, `${namespace}:members`);
    const nameOf = (shard: Shard): string => `${namespace}:{${shard.name}}`;
    return {
      location: `the keys ${namespace}:* in ${target.place}`,
      view: (shard) => new RedisView(redis, nameOf(shard)),
      spare: (shard) =>
        new RedisSpare(redis, `${nameOf(shard)}:spare-${randomBytes(4).toString("hex")}`, nameOf(shard)),
      clean: () => renewFiles(redis),
      memory: () => fullestServer(redis),
      now: clock.now,
      board,
      close,
    };
  } catch (error) {
    await close();
    throw explainFailure(error, target);
  }
}
