import type { Changes } from "@statekeel/machine";
import { type RedisClient, script } from "@statekeel/redis";
import type { Range, ShadowView, View, Watermarked } from "../port.ts";
import { DIRTY } from "../watermark.ts";

/**
 * A view is a hash of rows and a sorted set that is the index. The watermark is a field of the hash, so
 * one HMGET reads rows and watermark together.
 */
const WATERMARK = "!";

/** The index always has one entry, above any text, so a view that has lost it to eviction can tell. */
const READ_WATERMARK = `
local watermark = redis.call('HGET', KEYS[1], '${WATERMARK}') or ''
if watermark ~= '' and watermark ~= '${DIRTY}' and redis.call('EXISTS', KEYS[2]) == 0 then
  watermark = '${DIRTY}'
  redis.call('HSET', KEYS[1], '${WATERMARK}', watermark)
end`;

/** Lists of text travel as JSON, because ioredis spends a microsecond on each argument and each reply. */
const scan = script<[Buffer, Buffer]>(`
${READ_WATERMARK}
local reply = {}
for i, range in ipairs(cjson.decode(ARGV[1])) do
  local prefix, limit = range[1], range[4]
  local low, high = '[' .. prefix .. range[2], '(' .. prefix .. (range[3] or '\\255')
  if limit == 'count' then
    reply[i] = redis.call('ZLEXCOUNT', KEYS[2], low, high)
  else
    local entries = range[5] and redis.call('ZREVRANGEBYLEX', KEYS[2], high, low, 'LIMIT', '0', limit)
      or redis.call('ZRANGEBYLEX', KEYS[2], low, high, 'LIMIT', '0', limit)
    for m = 1, #entries do entries[m] = string.sub(entries[m], #prefix + 1) end
    reply[i] = #entries > 0 and entries
  end
end
return { watermark, #reply > 0 and cjson.encode(reply) or '[]' }`);

/**
 * A script that fails keeps its earlier writes, so the view is marked dirty until the last one. A
 * full Redis refuses only a script's first write, so that failure leaves the view as it was.
 */
const step = script<number>(`
${READ_WATERMARK}
if watermark ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], '${WATERMARK}', '${DIRTY}')
if watermark == '' then
  redis.call('UNLINK', KEYS[2])
  redis.call('ZADD', KEYS[2], '0', '\\255')
end
local function each(command, key, list)
  for first = 1, #list, 2000 do redis.call(command, key, unpack(list, first, math.min(first + 1999, #list))) end
end
local lists = cjson.decode(ARGV[3])
if ARGV[4] ~= '0' then
  redis.call('PEXPIRE', KEYS[1], ARGV[4])
  redis.call('PEXPIRE', KEYS[2], ARGV[4])
end
local fields, at = lists[4], 1
for i = 2, #fields, 2 do fields[i], at = string.sub(ARGV[5], at, at + fields[i] - 1), at + fields[i] end
each('HSET', KEYS[1], fields)
each('HDEL', KEYS[1], lists[1])
each('ZREM', KEYS[2], lists[2])
each('ZADD', KEYS[2], lists[3])
redis.call('HSET', KEYS[1], '${WATERMARK}', ARGV[2])
return 1`);

const clear = script<null>(`
${READ_WATERMARK}
if watermark == ARGV[1] then redis.call('UNLINK', KEYS[1], KEYS[2]) end`);

const promote = script<number>(`
${READ_WATERMARK}
if watermark ~= ARGV[1] then return 0 end
redis.call('UNLINK', KEYS[3], KEYS[4])
for i = 1, 2 do
  redis.call('PERSIST', KEYS[i])
  redis.call('RENAME', KEYS[i], KEYS[i + 2])
end
return 1`);

export const keysOf = (name: string): [rows: string, index: string] => [`${name}:rows`, `${name}:index`];

export class RedisView implements View {
  /** How long the view outlasts its last step. 0 is for ever. */
  protected readonly lifeMs: number = 0;
  protected readonly keys: [rows: string, index: string];

  /** `name` holds a hash tag, so that Redis Cluster keeps both keys on one node. */
  constructor(
    protected readonly redis: RedisClient,
    name: string,
  ) {
    this.keys = keysOf(name);
  }

  async get(keys: readonly string[]): Promise<Watermarked<Buffer | null>> {
    const values = (await this.redis.callBuffer("hmget", [this.keys[0], ...keys, WATERMARK])) as (Buffer | null)[];
    return { watermark: values.pop()?.toString() ?? "", values };
  }

  async scan(ranges: readonly Range[]): Promise<Watermarked<string[] | number>> {
    const asked = ranges.map(({ prefix, from = "", to, limit, reverse }) => [
      prefix,
      from,
      to ?? false,
      String(limit),
      !!reverse,
    ]);
    const [watermark, reply] = await scan(this.redis, this.keys, [JSON.stringify(asked)]);
    const values: (string[] | number | false)[] = JSON.parse(reply.toString());
    return { watermark: watermark.toString(), values: values.map((value) => (value === false ? [] : value)) };
  }

  async *rows(): AsyncIterable<[string, Buffer][]> {
    let cursor = "0";
    do {
      const [next, fields] = await this.redis.hscanBuffer(this.keys[0], cursor, "COUNT", 500);
      const rows = fields.flatMap((field, at): [string, Buffer][] =>
        at % 2 ? [] : [[String(field), fields[at + 1] as Buffer]],
      );
      yield rows.filter(([key]) => key !== WATERMARK);
      cursor = String(next);
    } while (cursor !== "0");
  }

  async apply(from: string, to: string, { rows, added, removed }: Changes): Promise<boolean> {
    // The values go end to end in one argument, and each key is followed by its value's length.
    const written: (string | number)[] = [];
    const values: Buffer[] = [];
    const dropped: string[] = [];
    for (const [key, value] of rows) {
      if (value) {
        written.push(key, value.length);
        values.push(value);
      } else {
        dropped.push(key);
      }
    }
    const scored: string[] = [];
    for (const entry of added) scored.push("0", entry);
    const lists = JSON.stringify([dropped, removed, scored, written]);
    return (await step(this.redis, this.keys, [from, to, lists, this.lifeMs, Buffer.concat(values)])) === 1;
  }

  async bytes(): Promise<number> {
    const sizes = await Promise.all(this.keys.map((key) => this.redis.memory("USAGE", key, "SAMPLES", 1000)));
    return sizes.reduce((sum: number, size) => sum + Number(size), 0);
  }

  async clear(from: string): Promise<void> {
    await clear(this.redis, this.keys, [from]);
  }
}

export class RedisShadowView extends RedisView implements ShadowView {
  /** An abandoned shadow is never purged, so it must not last. */
  protected override readonly lifeMs = 120_000;

  constructor(
    redis: RedisClient,
    name: string,
    private readonly liveName: string,
  ) {
    super(redis, name);
  }

  async promote(from: string): Promise<boolean> {
    return (await promote(this.redis, [...this.keys, ...keysOf(this.liveName)], [from])) === 1;
  }
}
