import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf, Refusal } from "./errors.ts";

/** Wakes whoever waits. A ring that nobody waits for is lost, so check the condition before waiting. */
export class Bell {
  #sleepers = new Set<() => void>();

  wait(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, timeoutMs);
      this.#sleepers.add(wake);
    });
  }

  ring(): void {
    for (const wake of this.#sleepers) wake();
  }
}

/** Measures the time since a moment, even while the clock that dated it is slow or has been set back. */
export class Stopwatch {
  #moment: number | undefined;
  #seenAt = 0;

  elapsedMs(moment: number, now: number): number {
    if (moment !== this.#moment) [this.#moment, this.#seenAt] = [moment, performance.now()];
    return Math.max(now - moment, performance.now() - this.#seenAt);
  }
}

/** Sleeps, and returns early when `signal` aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}

export function withTimeout<T>(work: Promise<T>, timeoutMs: number, what: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`${what} gave no answer in ${timeoutMs} ms`)), timeoutMs);
    const settling =
      <Value>(settle: (value: Value) => void) =>
      (value: Value): void => {
        clearTimeout(timer);
        settle(value);
      };
    work.then(settling(resolve), settling(reject));
  });
}

/** Short enough that a held request notices a recovery at once. */
const BACKOFF_MS_MAX = 250;
const REPORT_EVERY_MS = 5000;

/** Paces the retries of one loop, and reports its outage without flooding the log. */
export class Backoff {
  #failures = 0;
  #reportedAt: number | undefined;

  constructor(
    private readonly logger: Logger,
    private readonly doing: string,
    private readonly pauseMsMax = BACKOFF_MS_MAX,
  ) {}

  async failed(error: unknown, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return;
    const now = performance.now();
    if (this.#reportedAt === undefined || now - this.#reportedAt > REPORT_EVERY_MS) {
      this.#reportedAt = now;
      if (error instanceof Refusal) this.logger.error(`cannot ${this.doing}: ${error.message}`);
      else this.logger.warn(`waiting to ${this.doing}: ${messageOf(error)}`);
    }
    await pause(Math.min(this.pauseMsMax, 5 * 2 ** this.#failures++), signal);
  }

  succeeded(): void {
    if (this.#failures === 0) return;
    this.logger.info(`able to ${this.doing} now`);
    this.#failures = 0;
    this.#reportedAt = undefined;
  }

  /** Repeats `attempt` until it succeeds, meets a `Refusal`, or `signal` aborts. */
  async persist<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
    for (;;) {
      signal.throwIfAborted();
      try {
        const result = await attempt();
        this.succeeded();
        return result;
      } catch (error) {
        if (error instanceof Refusal) throw error;
        await this.failed(error, signal);
      }
    }
  }
}
