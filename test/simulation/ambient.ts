import type { World } from "./world.ts";

/** What `bundle.ts` puts in place of real time and chance. Schedules run one at a time, so one world is current. */

let world: World;
let lastReading = 0;

export function enter(next: World): void {
  [world, lastReading] = [next, 0];
}

/** The next three are for the clients of `test/faults`. Readings rise strictly, so they order a history exactly. */
export const performance = {
  now() {
    lastReading = Math.max(lastReading + 1e-6, world.scheduler.now);
    return lastReading;
  },
};
export const setTimeout = (ms: number) => world.scheduler.sleep(ms);
export const randomUUID = () => world.randomBytes(8).toString("hex");

/** The product must use the runtime that it was handed, and never fall back on this one. */
export const NODE_RUNTIME = new Proxy(
  {},
  {
    get(_, name) {
      const error = new Error(`the product reached the real ${String(name)}`);
      world.surprises.push(error.stack);
      throw error;
    },
  },
);
