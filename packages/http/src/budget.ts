import { getOrCreate } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";

export interface Holder {
  /** How much of the budget it has. */
  readonly reserved: number;
}

interface Waiter {
  holder: Holder;
  bytes: number;
  admit(): void;
}

/** Each waiter is a paused socket with a little buffered input, so their number is bounded too. */
const WAITERS_MAX = 4096;

/** A share holds at most this many times what stays free: alone, two thirds of the budget. */
const GREED = 2;

const overloaded = (): Problem =>
  new Problem("overloaded", "The store has too much work in hand, and did nothing with this request. Slow down.");

/** Bounds the bytes of the requests in hand, and always leaves some for a share that holds little. */
export class Budget {
  readonly #shares = new Map<string, Share>();
  /** The shares that have waiters, the longest unserved first. */
  readonly waiting = new Set<Share>();

  constructor(public free: number) {}

  share(name: string): Share {
    return getOrCreate(this.#shares, name, () => new Share(this));
  }

  admitWaiters(): void {
    // A share that is served goes to the back, where this loop meets it again.
    for (const share of this.waiting) {
      const served = share.admitOne();
      if (served || !share.hasWaiters) this.waiting.delete(share);
      if (served && share.hasWaiters) this.waiting.add(share);
    }
  }
}

/**
 * One token's part of a budget. When it is spent, its callers wait their turn.
 *
 * Holders that need more go before newcomers, and one of them at a time may overdraw. Otherwise they
 * could all be waiting for each other to finish. So may the only request of a share. An overdraft
 * takes nothing from the other shares.
 */
export class Share {
  readonly #waiters: Waiter[] = [];
  #reserved = 0;
  #overdrawn: Holder | undefined;
  /** The part of `#reserved` that the budget does not cover. */
  #overdraft = 0;

  constructor(private readonly budget: Budget) {}

  get hasWaiters(): boolean {
    return this.#waiters.length > 0;
  }

  /** Returns nothing when there is room at once. */
  take(holder: Holder, bytes: number, waitMs: number): Promise<void> | undefined {
    const urgent = holder.reserved > 0;
    if ((urgent || !this.hasWaiters) && this.#grant(holder, bytes)) return undefined;
    if (this.#waiters.length >= WAITERS_MAX) return Promise.reject(overloaded());
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
        reject(overloaded());
        this.budget.admitWaiters();
      }, waitMs);
      const admit = (): void => {
        clearTimeout(timer);
        resolve();
      };
      const waiter = { holder, bytes, admit };
      if (urgent) this.#waiters.unshift(waiter);
      else this.#waiters.push(waiter);
      this.budget.waiting.add(this);
    });
  }

  /** Call it after lowering the holder's `reserved`. */
  give(holder: Holder, bytes: number): void {
    this.#reserved -= bytes;
    const repaid = Math.min(bytes, this.#overdraft);
    this.#overdraft -= repaid;
    this.budget.free += bytes - repaid;
    if (holder === this.#overdrawn && holder.reserved === 0) this.#overdrawn = undefined;
    if (this.budget.waiting.size > 0) this.budget.admitWaiters();
  }

  /** The holder will ask for no more, and its parts must be able to overdraw in its place. */
  handOver(holder: Holder): void {
    if (holder === this.#overdrawn) this.#overdrawn = undefined;
  }

  admitOne(): boolean {
    // The others wait for the overdrawn holder to finish, so it must not wait behind them.
    const at = Math.max(
      0,
      this.#overdrawn ? this.#waiters.findIndex(({ holder }) => holder === this.#overdrawn) : 0,
    );
    const next = this.#waiters[at];
    if (!next || !this.#grant(next.holder, next.bytes)) return false;
    this.#waiters.splice(at, 1);
    next.admit();
    return true;
  }

  #grant(holder: Holder, bytes: number): boolean {
    if (this.#reserved + bytes <= GREED * (this.budget.free - bytes)) {
      this.budget.free -= bytes;
    } else {
      if ((holder.reserved === 0 && this.#reserved > 0) || (this.#overdrawn ?? holder) !== holder) return false;
      this.#overdrawn = holder;
      this.#overdraft += bytes;
    }
    this.#reserved += bytes;
    return true;
  }
}
