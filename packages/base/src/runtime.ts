import { randomBytes } from "node:crypto";

/** Time, timers and chance. The writer and the projector take them from here alone, so a simulation can supply its own. */
export interface Runtime {
  /** This machine's clock, in Unix milliseconds. */
  now(): number;
  /** Milliseconds that never jump, and have no date. */
  monotonic(): number;
  setTimeout(fire: () => void, ms: number): unknown;
  clearTimeout(timer: unknown): void;
  /** Runs `work` after the input that has already arrived. */
  defer(work: () => void): void;
  randomBytes(size: number): Buffer;
}

export const NODE_RUNTIME: Runtime = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  setTimeout: (fire, ms) => setTimeout(fire, ms),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
  defer: (work) => setImmediate(work),
  randomBytes,
};
