import type { Board, Lease, Member } from "../roster.ts";
import type { Client } from "./client.ts";
import { script } from "./script.ts";

/**
 * Leases are fields of one hash, timed by Redis's clock alone. An ended lease stays for a while, so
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

export class RedisBoard implements Board {
  private constructor(
    private readonly redis: Client,
    private readonly subscriber: Client,
    private readonly key: string,
  ) {}

  /** Also tries each right that the board needs, so that a missing one shows at start. */
  static async open(redis: Client, subscriber: Client, key: string): Promise<RedisBoard> {
    const board = new RedisBoard(redis, subscriber, key);
    await board.post(undefined, 0);
    await subscriber.subscribe(key);
    return board;
  }

  async post(member: Member | undefined, leaseMs: number): Promise<Lease[]> {
    const reply = await post(this.redis, [this.key], member ? [member.id, JSON.stringify(member), leaseMs] : []);
    const leases: Lease[] = [];
    for (let at = 0; at < reply.length; at += 2) {
      leases.push({ member: JSON.parse(String(reply[at])), remainingMs: reply[at + 1] as number });
    }
    return leases;
  }

  onNews(listener: () => void): void {
    this.subscriber.on("message", listener);
  }
}
