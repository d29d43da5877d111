import { type ClockHistory, JUMP_DOUBTED_MS, provenTime, type StoreTime } from "@statekeel/machine";
import type { Correction, Jump } from "@statekeel/schemas";

/** Where times come from, in milliseconds. */
export interface Clocks {
  /** This machine's. */
  own(): number;
  /** One on another machine, if the store has one. */
  shared: (() => number) | undefined;
  /** Never jumps, but has no date. */
  monotonic(): number;
}

/** The first record that is dated later than some time, and the date of the one before it, if any. */
export interface Crossing {
  offset: number;
  time: number;
  timeBefore: number | undefined;
}

/** Clocks that differ by less agree. */
const TOLERANCE_MS = 5000;
const JUMPS_KEPT = 32;
/** A clock that stays behind the log is compared with it again this often. */
const REVIEW_MS = 60_000;
/** No right clock reads earlier than the day when this was written. */
const WRITTEN_AT = Date.UTC(2027, 0, 1);
/** A correction that has stood for this long is never undone. */
const UNDOABLE_MS = 7 * 86_400_000;
/** A store that is less far ahead than this can wait for the clock. */
const WAITABLE_MS = 2 * 86_400_000;

/**
 * Whether a jump puts the clock back where it was before a recent correction, which may then have been the
 * mistake. In doubt the later dates win, because records that look too old get purged.
 */
function undoes({ from, to }: Jump, { time, shiftMs }: Correction): boolean {
  return from - time < Math.min(-shiftMs, UNDOABLE_MS) && to - from > -0.9 * shiftMs;
}

/** Keeps the jumps that are still in doubt, and of too many the largest. */
function withJump(jumps: readonly Jump[], jump: Jump): Jump[] {
  const provenUpTo = provenTime(jump.from, jumps) - JUMP_DOUBTED_MS;
  return [...jumps.filter(({ to }) => to > provenUpTo), jump]
    .sort((a, b) => b.to - b.from - (a.to - a.from))
    .slice(0, JUMPS_KEPT)
    .sort((a, b) => a.from - b.from);
}

/**
 * The time that a partition's records get. It follows the clocks, but goes back only by a `ClockSet`
 * record, which corrects the records that a fast clock dated.
 *
 * When the clocks are behind the log, either they are slow now or one was fast before. The log is taken
 * for wrong if two clocks say so, or if it leapt over the present. Otherwise the store's time runs on
 * at half speed until the clock has caught up.
 */
export class StoreClock {
  /** The last time that was given, and the monotonic clock then. */
  #time: number;
  #at: number;
  #reviewedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clocks: Clocks,
    newest: number,
    private history: ClockHistory,
  ) {
    this.#time = newest;
    this.#at = clocks.monotonic();
  }

  get corrections(): readonly Correction[] {
    return this.history.corrections;
  }

  /** Never goes back, and takes no jump that `settle` has not seen. */
  now(): number {
    const { reading, expected, monotonic } = this.#look();
    const agrees = Math.abs(reading - expected) <= TOLERANCE_MS;
    const slewed = reading < expected ? (this.#time + expected) / 2 : expected;
    this.#time = agrees ? Math.max(this.#time, reading) : slewed;
    this.#at = monotonic;
    return Math.floor(this.#time);
  }

  /** The clock that is believed, whatever the log says. */
  get reading(): number {
    return this.#look().reading;
  }

  /** How far this machine's clock is ahead of the time that the store has proof of. */
  get skewMs(): number {
    return this.clocks.own() - provenTime(this.now(), this.history.jumps);
  }

  read(): StoreTime {
    const now = this.now();
    return {
      now,
      earliest: Math.min(now, this.clocks.own(), this.clocks.shared?.() ?? now),
      jumps: this.history.jumps,
    };
  }

  get unsettled(): boolean {
    const { reading, expected, monotonic } = this.#look();
    if (reading > expected + TOLERANCE_MS) return true;
    return reading < expected - TOLERANCE_MS && monotonic - this.#reviewedAt > REVIEW_MS;
  }

  /** Takes a jump, or declines it. Returns what must then be put on record at `offset`, if anything. */
  async settle(
    offset: number,
    crossing: (time: number) => Promise<Crossing | undefined>,
  ): Promise<ClockHistory | undefined> {
    const { reading, expected, monotonic, confirmed } = this.#look();
    let history: ClockHistory | undefined;
    if (reading > expected) {
      history = this.#forward(offset, Math.floor(expected), reading);
    } else {
      this.#reviewedAt = monotonic;
      const first = await crossing(reading);
      if (first && !confirmed && !this.#leaptOver(reading, first)) return undefined;
      history = this.#back(offset, Math.floor(expected), reading, first);
    }
    [this.#time, this.#at, this.#reviewedAt] = [reading, monotonic, Number.NEGATIVE_INFINITY];
    this.history = history ?? this.history;
    return history;
  }

  #leaptOver(reading: number, { time, timeBefore }: Crossing): boolean {
    const aheadMs = this.#time - reading;
    // A store cannot be younger than its first record, unless it was created under a fast clock.
    if (timeBefore === undefined && (reading < WRITTEN_AT || aheadMs < WAITABLE_MS)) return false;
    return time - reading > aheadMs / 2;
  }

  #back(offset: number, from: number, to: number, first: Crossing | undefined): ClockHistory {
    const { corrections, jumps } = this.history;
    const correction = first && {
      time: to,
      from: first.offset,
      to: offset,
      shiftMs: to - from,
      above: first.timeBefore ?? 0,
    };
    return {
      corrections: correction ? [...corrections, correction] : corrections,
      jumps: jumps.filter((jump) => jump.to <= to),
    };
  }

  #forward(offset: number, from: number, to: number): ClockHistory | undefined {
    if (this.clocks.shared) return undefined;
    const { corrections, jumps } = this.history;
    const last = corrections.at(-1);
    if (!last || !undoes({ from, to }, last)) return { corrections, jumps: withJump(jumps, { from, to }) };
    const shiftMs = Math.min(to - from, -last.shiftMs);
    return {
      corrections: [
        ...corrections.slice(0, -1),
        { time: to, from: last.to, to: offset, shiftMs, above: last.time - 1 },
      ],
      jumps: withJump(jumps, { from, to }),
    };
  }

  /** Of two clocks that disagree, the fast one is the later, and the slow one is behind the log. */
  #look(): { reading: number; expected: number; monotonic: number; confirmed: boolean } {
    const monotonic = this.clocks.monotonic();
    const expected = this.#time + monotonic - this.#at;
    const own = this.clocks.own();
    const shared = this.clocks.shared?.();
    const confirmed = shared !== undefined && Math.abs(own - shared) <= TOLERANCE_MS;
    if (shared === undefined || confirmed) return { reading: own, expected, monotonic, confirmed };
    const earlier = Math.min(own, shared);
    return {
      reading: earlier >= expected - TOLERANCE_MS ? earlier : Math.max(own, shared),
      expected,
      monotonic,
      confirmed,
    };
  }
}
