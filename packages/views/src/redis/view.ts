import type { Redis } from "ioredis";
import { type Changes, limitsOf, type Range, type Stamped, type View } from "../port.ts";
import { DIRTY } from "../stamp.ts";
import { type Argument, script } from "./script.ts";

/**
 * A view is a hash of rows and a sorted set that is the index. The stamp is a field of the hash, so
 * one HMGET reads rows and stamp together.
 */
const STAMP = "!";
const READ_STAMP = `local stamp = redis.call('HGET', KEYS[1], '${STAMP}') or ''`;

const scan = script<[Buffer, ...(Buffer[] | number)[]]>(`
${READ_STAMP}
local reply = { stamp }
for i = 1, #ARGV, 3 do
  local low, high, limit = '[' .. ARGV[i], '(' .. ARGV[i + 1], tonumber(ARGV[i + 2])
  if not limit then reply[#reply + 1] = redis.call('ZLEXCOUNT', KEYS[2], low, high)
  elseif limit < 0 then reply[#reply + 1] = redis.call('ZREVRANGEBYLEX', KEYS[2], high, low, 'LIMIT', 0, -limit)
  else reply[#reply + 1] = redis.call('ZRANGEBYLEX', KEYS[2], low, high, 'LIMIT', 0, limit) end
end
return reply`);

/**
 * A script that fails keeps its earlier writes, so the view is marked dirty until the last one. A
 * full Redis refuses only a script's first write, so that failure leaves the view as it was.
 */
const step = script<number>(`
${READ_STAMP}
if stamp ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], '${STAMP}', '${DIRTY}')
if stamp == '' then redis.call('UNLINK', KEYS[2]) end
local at = 7
local function each(command, key, count)
  local last = at + tonumber(count) - 1
  for first = at, last, 2000 do redis.call(command, key, unpack(ARGV, first, math.min(first + 1999, last))) end
  at = last + 1
end
each('HSET', KEYS[1], ARGV[3])
each('HDEL', KEYS[1], ARGV[4])
each('ZREM', KEYS[2], ARGV[5])
each('ZADD', KEYS[2], ARGV[6])
redis.call('HSET', KEYS[1], '${STAMP}', ARGV[2])
return 1`);

const clear = script<null>(`
${READ_STAMP}
if stamp == ARGV[1] then redis.call('UNLINK', KEYS[1], KEYS[2]) end`);

const NO_LEAD = Buffer.alloc(0);

export class RedisView implements View {
  readonly #keys: [rows: string, index: string];

  /** `name` holds a hash tag, so that Redis Cluster keeps both keys on one node. */
  constructor(
    private readonly redis: Redis,
    name: string,
  ) {
    this.#keys = [`${name}:rows`, `${name}:index`];
  }

  async get(keys: readonly string[]): Promise<Stamped<Buffer | null>> {
    const values = (await this.redis.callBuffer("hmget", [this.#keys[0], ...keys, STAMP])) as (Buffer | null)[];
    return { stamp: values.pop()?.toString() ?? "", values };
  }

  async scan(ranges: readonly Range[]): Promise<Stamped<string[] | number>> {
    const args = ranges.flatMap((range): Argument[] => [
      ...limitsOf(range, NO_LEAD),
      range.reverse && range.limit !== "count" ? -range.limit : range.limit,
    ]);
    const [stamp, ...replies] = await scan(this.redis, this.#keys, args);
    const values = replies.map((reply, index) => {
      const skip = Buffer.byteLength((ranges[index] as Range).prefix);
      return typeof reply === "number" ? reply : reply.map((member) => member.toString("utf8", skip));
    });
    return { stamp: stamp.toString(), values };
  }

  async *rows(): AsyncIterable<[string, Buffer][]> {
    let cursor = "0";
    do {
      const [next, fields] = await this.redis.hscanBuffer(this.#keys[0], cursor, "COUNT", 500);
      const rows = fields.flatMap((field, at): [string, Buffer][] =>
        at % 2 ? [] : [[String(field), fields[at + 1] as Buffer]],
      );
      yield rows.filter(([key]) => key !== STAMP);
      cursor = String(next);
    } while (cursor !== "0");
  }

  async step(from: string, to: string, { rows, added, removed }: Changes): Promise<boolean> {
    const written: Argument[] = [];
    const dropped: string[] = [];
    for (const [key, value] of rows) {
      if (value) written.push(key, value);
      else dropped.push(key);
    }
    const args: Argument[] = [from, to, written.length, dropped.length, removed.length, 2 * added.length];
    const all = args.concat(written, dropped, removed);
    for (const member of added) all.push("0", member);
    return (await step(this.redis, this.#keys, all)) === 1;
  }

  /** A Redis that forbids these commands replaces its files on its own schedule. */
  async clean(): Promise<void> {
    const ask = (command: string, ...args: string[]): Promise<string> =>
      this.redis.call(command, args).then(
        (reply) => JSON.stringify(reply),
        () => "",
      );
    if (/\d/.test(await ask("config", "get", "save"))) await ask("bgsave", "schedule");
    if ((await ask("info", "persistence")).includes("aof_enabled:1")) await ask("bgrewriteaof");
  }

  async clear(from: string): Promise<void> {
    await clear(this.redis, this.#keys, [from]);
  }
}
