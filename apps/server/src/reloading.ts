import { statSync } from "node:fs";
import { type Logger, messageOf } from "@statekeel/base";
import type { Metrics } from "@statekeel/telemetry";

const POLL_MS = 500;

/** Names the content of a path, through any links, without reading it. */
function versionOf(path: string): string {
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
  #version: string;
  #report: (error?: unknown) => void = () => {};

  /** `load` throws a `Refusal` for files that cannot be used. */
  constructor(
    private readonly paths: readonly string[],
    private readonly load: () => Value,
  ) {
    this.#version = paths.map(versionOf).join();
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
    const version = this.paths.map(versionOf).join();
    if (version === this.#version) return;
    this.#version = version;
    try {
      this.value = this.load();
      this.#report();
    } catch (error) {
      this.#report(error);
    }
  }
}
