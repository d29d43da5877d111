import { randomBytes } from "node:crypto";
import { checkServers, openOnRedis, type RedisSettings } from "@statekeel/redis";
import { FORMAT_VERSION, type PartitionId } from "@statekeel/schemas";
import type { Views } from "../port.ts";
import { RedisClock } from "./clock.ts";
import { fullestServer, renewFiles } from "./server.ts";
import { keysOf, RedisShadowView, RedisView } from "./view.ts";

export function openRedisViews(settings: RedisSettings): Promise<Views> {
  const { target, namespace } = settings;
  const formatKey = `${namespace}:format`;
  /** The views of format 1 have no version in their names. */
  const nameOf = (partitionId: PartitionId, format = FORMAT_VERSION): string =>
    `${namespace}:{${partitionId.name}}${format > 1 ? `:v${format}` : ""}`;

  return openOnRedis<Views>(settings, async (connect, close) => {
    const redis = await connect();
    await checkServers(redis, target);
    const clock = await RedisClock.open(redis, formatKey);
    return {
      location: `the keys ${namespace}:* in ${target.place}`,
      view: (partitionId) => new RedisView(redis, nameOf(partitionId)),
      shadow: (partitionId) =>
        new RedisShadowView(
          redis,
          `${nameOf(partitionId)}:shadow-${randomBytes(4).toString("hex")}`,
          nameOf(partitionId),
        ),
      readFormat: async () => JSON.parse((await redis.get(formatKey)) ?? "null"),
      writeFormat: async (format) => void (await redis.set(formatKey, JSON.stringify(format))),
      async dropOlder(partitionIds) {
        let dropped = 0;
        for (let format = 1; format < FORMAT_VERSION; format++)
          for (const partitionId of partitionIds)
            dropped += await redis.unlink(keysOf(nameOf(partitionId, format)));
        if (dropped > 0) await renewFiles(redis);
        return dropped > 0;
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
