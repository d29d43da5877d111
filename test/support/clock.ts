import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./deployment.ts";

export const YEAR_MS = 365 * 86_400_000;

/** A wall clock for a process that is started with `env`. It can be moved while the process runs. */
export class WrongClock {
  readonly #file = join(scratch("clock"), "error");
  readonly env: Record<string, string>;

  constructor(errorMs = 0) {
    this.set(errorMs);
    const preload = `import { readFileSync } from "node:fs";
      const Real = Date, now = () => Real.now() + Number(readFileSync(${JSON.stringify(this.#file)}, "utf8"));
      globalThis.Date = class extends Real {
        constructor(...given) { super(...(given.length ? given : [now()])); }
        static now = now;
      };`;
    this.env = { NODE_OPTIONS: `--import=data:text/javascript;base64,${btoa(preload)}` };
  }

  set(errorMs: number): void {
    writeFileSync(`${this.#file}.next`, String(errorMs));
    renameSync(`${this.#file}.next`, this.#file);
  }
}
