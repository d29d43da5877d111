import { type RedisClient, script } from "@statekeel/redis";

const SAMPLE_MS = 1000;

/** A script, because its key then makes every process ask the same node of a cluster. */
const time = script<[Buffer, Buffer]>("return redis.call('TIME')");

/** Redis's clock. It is read once a second, and carried on between by this process's monotonic one. */
export class RedisClock {
  #aheadOfMonotonicMs: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly redis: RedisClient,
    private readonly key: string,
  ) {}

  static async open(redis: RedisClient, key: string): Promise<RedisClock> {
    const clock = new RedisClock(redis, key);
    await clock.#sample();
    clock.#timer = setInterval(() => clock.#sample().catch(() => {}), SAMPLE_MS).unref();
    return clock;
  }

  readonly now = (): number => Math.round((this.#aheadOfMonotonicMs as number) + performance.now());

  close(): void {
    clearInterval(this.#timer);
  }

  async #sample(): Promise<void> {
    const askedAt = performance.now();
    const [seconds, micros] = await time(this.redis, [this.key], []);
    const answeredAt = performance.now();
    // An answer that was held up says what the time was.
    if (this.#aheadOfMonotonicMs === undefined || answeredAt - askedAt < SAMPLE_MS)
      this.#aheadOfMonotonicMs = Number(String(seconds)) * 1000 + Number(String(micros)) / 1000 - answeredAt;
  }
}
