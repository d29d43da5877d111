import { Problem } from "@statekeel/schemas";

export interface Holder {
  /** How much of the budget it has. */
  readonly held: number;
}

interface Waiter {
  holder: Holder;
  bytes: number;
  admit(): void;
}

/** Each waiter is a paused socket with a little buffered input, so their number is bounded too. */
const WAITERS_MAX = 4096;

const overloaded = (): Problem =>
  new Problem("overloaded", "The store has too much work in hand, and did nothing with this request. Slow down.");

/**
 * Bounds the bytes of the requests in hand. When it is spent, callers wait their turn.
 *
 * Holders that need more go before newcomers, and one of them at a time may overdraw. Otherwise they
 * could all be waiting for each other to finish.
 */
export class Budget {
  readonly #waiters: Waiter[] = [];
  #free: number;
  #overdrawn: Holder | undefined;

  constructor(bytes: number) {
    this.#free = bytes;
  }

  /** Returns nothing when there is room at once. */
  take(holder: Holder, bytes: number, waitMs: number): Promise<void> | undefined {
    const urgent = holder.held > 0;
    if ((urgent || this.#waiters.length === 0) && this.#grant(holder, bytes)) return undefined;
    if (this.#waiters.length >= WAITERS_MAX) return Promise.reject(overloaded());
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
        reject(overloaded());
        this.#admitWaiters();
      }, waitMs);
      const admit = (): void => {
        clearTimeout(timer);
        resolve();
      };
      const waiter = { holder, bytes, admit };
      if (urgent) this.#waiters.unshift(waiter);
      else this.#waiters.push(waiter);
    });
  }

  /** Call it after lowering the holder's `held`. */
  give(holder: Holder, bytes: number): void {
    this.#free += bytes;
    if (this.#free >= 0 || (holder === this.#overdrawn && holder.held === 0)) this.#overdrawn = undefined;
    this.#admitWaiters();
  }

  #grant(holder: Holder, bytes: number): boolean {
    if (bytes > this.#free) {
      if (holder.held === 0 || (this.#overdrawn ?? holder) !== holder) return false;
      this.#overdrawn = holder;
    }
    this.#free -= bytes;
    return true;
  }

  #admitWaiters(): void {
    for (let next = this.#waiters[0]; next && this.#grant(next.holder, next.bytes); next = this.#waiters[0]) {
      this.#waiters.shift();
      next.admit();
    }
  }
}
