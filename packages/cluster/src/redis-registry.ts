import { slices } from "@statekeel/base";
import { openOnRedis, type RedisClient, type RedisSettings, script } from "@statekeel/redis";
import { type Heartbeat, type Member, offers, type Registry, type Role } from "./member.ts";

/**
 * Heartbeats are fields of one hash, timed by Redis's clock alone. An expired one stays for a while, so
 * that the others can tell a member that has gone from one that Redis has forgotten. The first write
 * is a delete, because a full Redis lets a script go on once it has written.
 */
const post = script<(Buffer | number)[]>(`
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if ARGV[1] then
  local before = redis.call('HGET', KEYS[1], ARGV[1])
  redis.call('HDEL', KEYS[1], ARGV[1])
  redis.call('HSET', KEYS[1], ARGV[1], string.format('%d %s', now + ARGV[3], ARGV[2]))
  if not before or string.match(before, ' (.*)') ~= ARGV[2] then redis.pcall('PUBLISH', KEYS[1], 'changed') end
end
local reply, fields = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  local ends, member = string.match(fields[i + 1], '(%d+) (.*)')
  if ends - now < -60000 then redis.call('HDEL', KEYS[1], fields[i]) end
  reply[i], reply[i + 1] = member, ends - now
end
return reply`);

async function postTo<Posted extends { id: string }>(
  redis: RedisClient,
  key: string,
  member: Posted | undefined,
  ttlMs: number,
): Promise<{ member: Posted; remainingMs: number }[]> {
  const reply = await post(redis, [key], member ? [member.id, JSON.stringify(member), ttlMs] : []);
  return Array.from(slices(reply, 2), ([json, remainingMs]) => ({
    member: JSON.parse(String(json)),
    remainingMs: Number(remainingMs),
  }));
}

/** A process of format 1 offers no roles while it stops. */
type Format1Member = Pick<Member, "id" | "address" | "roles"> & { format?: number };

/**
 * Format 1 knows of no other, and would give partitions to any process in its hash. So later formats meet in
 * another. In the old one they show only as APIs, so that an old API which stops gives them time to notice.
 */
class Format1Members {
  readonly #roles = new Map<string, readonly Role[]>();

  constructor(
    private readonly redis: RedisClient,
    readonly key: string,
  ) {}

  async post(self: Member | undefined, ttlMs: number): Promise<Heartbeat[]> {
    const roles = self && !self.serving && offers(self, "api") ? (["api"] as const) : [];
    const shown =
      self && this.#roles.size > 0 ? { id: self.id, address: self.address, roles, format: self.format } : undefined;
    const found = (await postTo<Format1Member>(this.redis, this.key, shown, ttlMs)).filter(
      ({ member }) => !member.format,
    );
    return found.map(({ member, remainingMs }) => {
      const withdrawn = member.roles.length === 0;
      if (!withdrawn) this.#roles.set(member.id, member.roles);
      const known = {
        roles: this.#roles.get(member.id) ?? [],
        withdrawn,
        format: 1,
        release: "",
        serving: true,
        linkKey: "",
      };
      return { member: { ...member, ...known }, remainingMs };
    });
  }
}

/** Also tries each right that the registry needs, so that a missing one shows at start. */
export function openRedisRegistry(settings: RedisSettings): Promise<Registry> {
  return openOnRedis<Registry>(settings, async (connect, close) => {
    const [redis, subscriber] = [await connect(), await connect()];
    const key = `${settings.namespace}:processes`;
    const format1 = new Format1Members(redis, `${settings.namespace}:members`);
    await postTo(redis, key, undefined, 0);
    await subscriber.subscribe(key, format1.key);
    return {
      // In this order, so that a process which has replaced an old one at the same address counts as the new one.
      post: async (member, ttlMs) =>
        (await Promise.all([format1.post(member, ttlMs), postTo(redis, key, member, ttlMs)])).flat(),
      onChange: (listener) => void subscriber.on("message", listener),
      close: async () => close(),
    };
  });
}
