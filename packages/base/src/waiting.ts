import type { Logger } from "pino";
import { FatalError, messageOf } from "./errors.ts";
import { NODE_RUNTIME, type Runtime } from "./runtime.ts";

/** A condition variable. A notification that nobody waits for is lost, so check the condition before waiting. */
export class Condition {
  #sleepers = new Set<() => void>();

  constructor(private readonly runtime: Runtime = NODE_RUNTIME) {}

  wait(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.runtime.clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = this.runtime.setTimeout(wake, timeoutMs);
      this.#sleepers.add(wake);
    });
  }

  notifyAll(): void {
    for (const wake of this.#sleepers) wake();
  }
}

/** Measures the time since a moment, even while the clock that dated it is slow or has been set back. */
export class Stopwatch {
  #moment: number | undefined;
  #seenAt = 0;

  constructor(private readonly runtime: Runtime = NODE_RUNTIME) {}

  elapsedMs(moment: number, now: number): number {
    if (moment !== this.#moment) [this.#moment, this.#seenAt] = [moment, this.runtime.monotonic()];
    return Math.max(now - moment, this.runtime.monotonic() - this.#seenAt);
  }
}

/** Sleeps, and returns early when `signal` aborts. */
export function pause(ms: number, signal?: AbortSignal, runtime: Runtime = NODE_RUNTIME): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      runtime.clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = runtime.setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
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

/** Short enough that a waiting request notices a recovery at once. */
const BACKOFF_MS_MAX = 250;
const REPORT_EVERY_MS = 5000;

/** Paces the retries of one loop, and reports its outage without flooding the log. */
export class Backoff {
  #failures = 0;
  #reportedAt: number | undefined;

  constructor(
    private readonly logger: Logger,
    private readonly doing: string,
    private readonly runtime: Runtime = NODE_RUNTIME,
    private readonly pauseMsMax = BACKOFF_MS_MAX,
  ) {}

  async failed(error: unknown, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return;
    const now = this.runtime.monotonic();
    if (this.#reportedAt === undefined || now - this.#reportedAt > REPORT_EVERY_MS) {
      this.#reportedAt = now;
      if (error instanceof FatalError) this.logger.error(`cannot ${this.doing}: ${error.message}`);
      else this.logger.warn(`waiting to ${this.doing}: ${messageOf(error)}`);
    }
    await pause(Math.min(this.pauseMsMax, 5 * 2 ** this.#failures++), signal, this.runtime);
  }

  succeeded(): void {
    if (this.#failures === 0) return;
    this.logger.info(`able to ${this.doing} now`);
    this.#failures = 0;
    this.#reportedAt = undefined;
  }

  /** Repeats `attempt` until it succeeds, meets a `FatalError`, or `signal` aborts. */
  async persist<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
    for (;;) {
      signal.throwIfAborted();
      try {
        const result = await attempt();
        this.succeeded();
        return result;
      } catch (error) {
        if (error instanceof FatalError) throw error;
        await this.failed(error, signal);
      }
    }
  }
}

/** For work that is begun now and awaited later, if at all. Its failure meanwhile must not end the process. */
export function handled<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}
