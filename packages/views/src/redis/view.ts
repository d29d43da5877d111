import type { Redis } from "ioredis";
import type { Changes, Range, Stamped, View } from "../port.ts";
import { DIRTY } from "../stamp.ts";
import { type Argument, script } from "./script.ts";

/**
 * A view is a hash of rows and a sorted set that is the index. The stamp is a field of the hash, so
 * one HMGET reads rows and stamp together.
 */
const STAMP = "!";
const READ_STAMP = `local stamp = redis.call('HGET', KEYS[1], '${STAMP}') or ''`;

/** Lists of text travel as JSON, because ioredis spends a microsecond on each argument and each reply. */
const scan = script<[Buffer, Buffer]>(`
${READ_STAMP}
local reply = {}
for i, range in ipairs(cjson.decode(ARGV[1])) do
  local prefix, limit = range[1], range[4]
  local low, high = '[' .. prefix .. range[2], '(' .. prefix .. (range[3] or '\\255')
  if limit == 'count' then
    reply[i] = redis.call('ZLEXCOUNT', KEYS[2], low, high)
  else
    local members = range[5] and redis.call('ZREVRANGEBYLEX', KEYS[2], high, low, 'LIMIT', '0', limit)
      or redis.call('ZRANGEBYLEX', KEYS[2], low, high, 'LIMIT', '0', limit)
    for m = 1, #members do members[m] = string.sub(members[m], #prefix + 1) end
    reply[i] = #members > 0 and members
  end
end
return { stamp, #reply > 0 and cjson.encode(reply) or '[]' }`);

/**
 * A script that fails keeps its earlier writes, so the view is marked dirty until the last one. A
 * full Redis refuses only a script's first write, so that failure leaves the view as it was.
 */
const step = script<number>(`
${READ_STAMP}
if stamp ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], '${STAMP}', '${DIRTY}')
if stamp == '' then redis.call('UNLINK', KEYS[2]) end
local function each(command, key, list, from)
  for first = from, #list, 2000 do redis.call(command, key, unpack(list, first, math.min(first + 1999, #list))) end
end
local lists = cjson.decode(ARGV[3])
each('HSET', KEYS[1], ARGV, 4)
each('HDEL', KEYS[1], lists[1], 1)
each('ZREM', KEYS[2], lists[2], 1)
each('ZADD', KEYS[2], lists[3], 1)
redis.call('HSET', KEYS[1], '${STAMP}', ARGV[2])
return 1`);

const clear = script<null>(`
${READ_STAMP}
if stamp == ARGV[1] then redis.call('UNLINK', KEYS[1], KEYS[2]) end`);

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
    const asked = ranges.map(({ prefix, from = "", to, limit, reverse }) => [
      prefix,
      from,
      to ?? false,
      String(limit),
      !!reverse,
    ]);
    const [stamp, reply] = await scan(this.redis, this.#keys, [JSON.stringify(asked)]);
    const values: (string[] | number | false)[] = JSON.parse(reply.toString());
    return { stamp: stamp.toString(), values: values.map((value) => (value === false ? [] : value)) };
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
    const scored: string[] = [];
    for (const member of added) scored.push("0", member);
    return (
      (await step(this.redis, this.#keys, [from, to, JSON.stringify([dropped, removed, scored]), ...written])) === 1
    );
  }

  /** A Redis that forbids these commands replaces its files on its own schedule. */
  async clean(): Promise<void> {
    const ask = async (command: string, ...args: string[]): Promise<string> => {
      try {
        return JSON.stringify(await this.redis.call(command, args));
      } catch (error) {
        if (/NOPERM|unknown (sub)?command|not allowed/i.test((error as Error).message)) return "";
        throw error;
      }
    };
    if (/\d/.test(await ask("config", "get", "save"))) await ask("bgsave", "schedule");
    if ((await ask("info", "persistence")).includes("aof_enabled:1")) await ask("bgrewriteaof");
  }

  async clear(from: string): Promise<void> {
    await clear(this.redis, this.#keys, [from]);
  }
}
