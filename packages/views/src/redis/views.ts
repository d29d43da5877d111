import { randomBytes } from "node:crypto";
import { checkServers, openOnRedis, type RedisSettings, script } from "@statekeel/redis";
import { FORMAT_VERSION, type PartitionId } from "@statekeel/schemas";
import type { Views } from "../port.ts";
import { RedisClock } from "./clock.ts";
import { fullestServer, renewFiles } from "./server.ts";
import { keysOf, RedisShadowView, RedisView } from "./view.ts";

/** Moves a view's rows aside, and leaves a key of another type, on which any read of that view fails. */
const retire = script<null>(`
  if redis.call('TYPE', KEYS[1]).ok == 'hash' then
    redis.call('RENAME', KEYS[1], KEYS[2])
    redis.call('SET', KEYS[1], 'This store has a newer format.')
  end`);

export function openRedisViews(settings: RedisSettings): Promise<Views> {
  const { target, namespace } = settings;
  const formatKey = `${namespace}:format`;
  /** The views of format 1 have no version in their names. */
  const nameOf = (partitionId: PartitionId, format = FORMAT_VERSION): string =>
    `${namespace}:{${partitionId.name}}${format > 1 ? `:v${format}` : ""}`;

  const retiredRows = (partitionId: PartitionId): string => `${nameOf(partitionId, 1)}:retired`;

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
      async setTtl(partitionIds, ttlMs) {
        const keys = partitionIds.flatMap((partitionId) => keysOf(nameOf(partitionId)));
        await Promise.all(keys.map((key) => (ttlMs === null ? redis.persist(key) : redis.pexpire(key, ttlMs))));
      },
      async retireOlder(partitionIds) {
        for (const partitionId of partitionIds)
          await retire(redis, [keysOf(nameOf(partitionId, 1))[0], retiredRows(partitionId)], []);
      },
      async dropOlder(partitionIds) {
        let dropped = 0;
        for (let format = 1; format < FORMAT_VERSION; format++)
          for (const partitionId of partitionIds)
            dropped += await redis.unlink([...keysOf(nameOf(partitionId, format)), retiredRows(partitionId)]);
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
