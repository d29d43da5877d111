import { statSync } from "node:fs";
import { type Logger, messageOf } from "@statekeel/base";
import type { Metrics } from "@statekeel/telemetry";

const POLL_MS = 500;

/** Names the content of a path, through any links, without reading it. */
function fingerprintOf(path: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(path, { bigint: true });
    return `${ino} ${size} ${ctimeNs}`;
  } catch {
    return "";
  }
}

/**
 * A setting that follows its files. They are polled, because a mounted Secret changes by swapping a link
 * above them, which a watch misses. A version that cannot be used leaves the last good one in force.
 */
export class Reloading<Value> {
  value: Value;
  #fingerprint: string;
  #report: (error?: unknown) => void = () => {};

  /** `load` throws a `FatalError` for files that cannot be used. */
  constructor(
    private readonly paths: readonly string[],
    private readonly load: () => Value,
  ) {
    this.#fingerprint = paths.map(fingerprintOf).join();
    this.value = load();
  }

  follow(file: "tokens" | "tls", logger: Logger, metrics: Metrics, use?: (value: Value) => void): void {
    const failing = metrics.reloadFailing.of(file);
    this.#report = (error) => {
      failing.value = error ? 1 : 0;
      if (error) return logger.error(`${messageOf(error)} The version before it stays in force.`);
      use?.(this.value);
      logger.info(`reloaded ${this.paths.join(" and ")}`);
    };
    setInterval(() => this.refresh(), POLL_MS).unref();
  }

  refresh(): void {
    const fingerprint = this.paths.map(fingerprintOf).join();
    if (fingerprint === this.#fingerprint) return;
    this.#fingerprint = fingerprint;
    try {
      this.value = this.load();
      this.#report();
    } catch (error) {
      this.#report(error);
    }
  }
}
