import type { Runtime } from "@statekeel/base";
import { type Random, seeded } from "../faults/random.ts";
import { type Host, Scheduler } from "./scheduler.ts";

const START = Date.UTC(2027, 5, 1);

/** What all parts of one schedule share: its time, its one source of chance, and its notes. */
export class World {
  readonly scheduler = new Scheduler();
  readonly random: Random;
  /** What no fault excuses, such as a 400, or an error in a process's log. */
  readonly surprises: string[] = [];
  /** How often the schedule met each thing that it is there to provoke. */
  readonly met: Record<string, number> = {};
  readonly trace: string[] = [];
  /** Undefined unless tracing, so that `note?.(…)` costs nothing. */
  readonly note: ((who: string, what: string) => void) | undefined;

  constructor(seed: number, tracing: boolean) {
    this.random = seeded(seed);
    if (tracing)
      this.note = (who, what) => this.trace.push(`${this.scheduler.now.toFixed(1).padStart(8)} ${who}: ${what}`);
  }

  /** The true time, in Unix milliseconds. */
  readonly date = (): number => START + Math.floor(this.scheduler.now);

  readonly randomBytes = (size: number): Buffer => {
    const bytes = Buffer.allocUnsafe(size);
    for (let at = 0; at < size; at++) bytes[at] = this.random.between(0, 255);
    return bytes;
  };

  count(what: string, times = 1): void {
    this.met[what] = (this.met[what] ?? 0) + times;
  }

  /** Mostly short, and now and then as long as `ms`. */
  upTo(ms: number): number {
    return this.random.between(1, Math.ceil(ms / this.random.pick([1, 4, 16, 64])));
  }

  /** Whether `holds` came true within `ms`. */
  async until(holds: () => boolean | Promise<boolean>, ms: number): Promise<boolean> {
    for (const limit = this.scheduler.now + ms; !(await holds()); await this.scheduler.sleep(ms / 50))
      if (this.scheduler.now > limit) return false;
    return true;
  }

  runtimeOf(host?: Host, skewMs = 0): Runtime {
    const { scheduler } = this;
    return {
      now: () => this.date() + skewMs,
      monotonic: () => scheduler.now,
      // As in Node, no timer is shorter than a millisecond.
      setTimeout: (fire, ms) => scheduler.after(Math.max(1, ms), fire, host),
      clearTimeout: (timer) => scheduler.cancel(timer),
      defer: (work) => scheduler.after(0, work, host),
      randomBytes: this.randomBytes,
    };
  }
}
