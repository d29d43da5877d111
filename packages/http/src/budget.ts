import { Problem } from "@statekeel/schemas";

interface Waiter {
  bytes: number;
  admit(): void;
}

/** Each waiter is a paused socket with a little buffered input, so their number is bounded too. */
const WAITERS_MAX = 4096;

const overloaded = (): Problem =>
  new Problem("overloaded", "The store has too much work in hand, and did nothing with this request. Slow down.");

/** Bounds the bytes of the requests in hand. When it is spent, callers wait their turn. */
export class Budget {
  readonly #waiters: Waiter[] = [];
  #free: number;

  constructor(readonly bytes: number) {
    this.#free = bytes;
  }

  /**
   * Returns nothing when there is room at once. An `urgent` caller already holds some of the budget
   * and goes first, because those ahead of it may be waiting for it to finish.
   */
  take(bytes: number, waitMs: number, urgent: boolean): Promise<void> | undefined {
    if (bytes <= this.#free && (urgent || this.#waiters.length === 0)) {
      this.#free -= bytes;
      return undefined;
    }
    if (this.#waiters.length >= WAITERS_MAX) return Promise.reject(overloaded());
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
        reject(overloaded());
        this.give(0);
      }, waitMs);
      const admit = (): void => {
        clearTimeout(timer);
        resolve();
      };
      const waiter = { bytes, admit };
      if (urgent) this.#waiters.unshift(waiter);
      else this.#waiters.push(waiter);
    });
  }

  give(bytes: number): void {
    this.#free += bytes;
    for (let next = this.#waiters[0]; next && next.bytes <= this.#free; next = this.#waiters[0]) {
      this.#waiters.shift();
      this.#free -= next.bytes;
      next.admit();
    }
  }
}
