import { hash } from "node:crypto";
import type { RedisClient } from "./client.ts";

export type Argument = string | number | Buffer;

/** A Lua script, sent by its digest, and in full whenever Redis has forgotten it. Replies are bytes. */
export function script<Reply>(
  lua: string,
): (redis: RedisClient, keys: string[], args: Argument[]) => Promise<Reply> {
  const digest = hash("sha1", lua);
  return async (redis, keys, args) => {
    try {
      return (await redis.callBuffer("evalsha", [digest, keys.length, ...keys, ...args])) as Reply;
    } catch (error) {
      if (!(error as Error).message.startsWith("NOSCRIPT")) throw withoutArguments(error);
      return (await redis.callBuffer("eval", [lua, keys.length, ...keys, ...args]).catch((again) => {
        throw withoutArguments(again);
      })) as Reply;
    }
  };
}

/** ioredis hangs a failed command's arguments on the error, and ours hold payloads. */
function withoutArguments(error: unknown): Error {
  return new Error(`Redis: ${(error as Error).message}`);
}
