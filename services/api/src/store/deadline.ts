import type { Runtime } from "@statekeel/base";
import type { Reservation } from "@statekeel/http";
import { DEADLINE_MS, Problem } from "@statekeel/schemas";

/** One wait for a back end, as the code that does the waiting sees it. */
export class Wait {
  /** Why the wait goes on, for the error if it runs out. */
  cause = "no answer came";
  /** Set once a write has left this process. */
  sent = false;
  expired = false;

  constructor(private readonly reservation: Reservation | undefined) {}

  /** Nobody wants the result any more, so nothing further may be sent for it. */
  get over(): boolean {
    return this.expired || !!this.reservation?.hungUp;
  }
}

/**
 * Keeps a caller waiting through an outage rather than fail it fast, which would stop a fleet of agents.
 * The time counts from its last progress, so a long list or purge is not cut short.
 */
export class Deadline {
  #progressAt: number | undefined;

  constructor(
    private readonly reservation: Reservation | undefined,
    private readonly runtime: Runtime,
  ) {}

  run<T>(work: (wait: Wait) => Promise<T>): Promise<T> {
    const now = this.runtime.monotonic();
    this.#progressAt ??= now - (this.reservation?.waitedMs ?? 0);
    const wait = new Wait(this.reservation);
    return new Promise((resolve, reject) => {
      const expire = (): void => {
        wait.expired = true;
        const fate = wait.sent ? " The write may or may not have been stored." : "";
        reject(new Problem("unavailable", `The store cannot answer now: ${wait.cause}.${fate} Try again.`));
      };
      const remainingMs = Math.ceil((this.#progressAt as number) + DEADLINE_MS - now);
      if (remainingMs <= 0) return expire();
      const timer = this.runtime.setTimeout(expire, remainingMs);
      work(wait).then(
        (result) => {
          this.runtime.clearTimeout(timer);
          this.#progressAt = this.runtime.monotonic();
          resolve(result);
        },
        (error) => {
          this.runtime.clearTimeout(timer);
          if (wait.over) expire();
          else reject(error);
        },
      );
    });
  }
}
