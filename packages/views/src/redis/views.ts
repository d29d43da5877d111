import { randomBytes } from "node:crypto";
import { checkServers, openOnRedis, type RedisSettings } from "@statekeel/redis";
import { FORMAT_VERSION, type Shard } from "@statekeel/schemas";
import type { Views } from "../port.ts";
import { RedisClock } from "./clock.ts";
import { fullestServer, renewFiles } from "./server.ts";
import { keysOf, RedisSpare, RedisView } from "./view.ts";

export function openRedisViews(settings: RedisSettings): Promise<Views> {
  const { target, namespace } = settings;
  const formatKey = `${namespace}:format`;
  /** The views of format 1 have no version in their names. */
  const nameOf = (shard: Shard, format = FORMAT_VERSION): string =>
    `${namespace}:{${shard.name}}${format > 1 ? `:v${format}` : ""}`;

  return openOnRedis<Views>(settings, async (connect, close) => {
    const redis = await connect();
    await checkServers(redis, target);
    const clock = await RedisClock.open(redis, formatKey);
    return {
      location: `the keys ${namespace}:* in ${target.place}`,
      view: (shard) => new RedisView(redis, nameOf(shard)),
      spare: (shard) =>
        new RedisSpare(redis, `${nameOf(shard)}:spare-${randomBytes(4).toString("hex")}`, nameOf(shard)),
      readFormat: async () => JSON.parse((await redis.get(formatKey)) ?? "null"),
      writeFormat: async (format) => void (await redis.set(formatKey, JSON.stringify(format))),
      async dropOlder(shards) {
        let dropped = 0;
        for (let format = 1; format < FORMAT_VERSION; format++)
          for (const shard of shards) dropped += await redis.unlink(keysOf(nameOf(shard, format)));
        if (dropped > 0) await renewFiles(redis);
      },
      clean: () => renewFiles(redis),
      memory: () => fullestServer(redis),
      now: clock.now,
      async close() {
        clock.close();
        close();
      },
    };
  });
}
