import { FatalError, type Logger, withTimeout } from "@statekeel/base";
import { Metrics } from "./metrics.ts";
import type { Tracing } from "./trace.ts";

export const PROTOCOLS = ["http/protobuf", "http/json", "grpc"] as const;
export type Destination = (typeof PROTOCOLS)[number] | "console";

const FLUSH_MS = 3000;

/** Where the standard variables send a signal. Unlike the SDK's default, it goes nowhere unless they ask. */
export function destinationOf(signal: "TRACES" | "METRICS", env = process.env): Destination | undefined {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return undefined;
  const otlp = (name: string): string | undefined =>
    env[`OTEL_EXPORTER_OTLP_${signal}_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`];
  const variable = `OTEL_${signal}_EXPORTER`;
  // `/metrics` is always there.
  const exporters = (env[variable] || (otlp("ENDPOINT") ? "otlp" : "none"))
    .split(/\s*,\s*/)
    .filter((name) => name !== "none" && !(signal === "METRICS" && name === "prometheus"));
  const exporter = exporters.join();
  if (exporter === "") return undefined;
  if (exporter === "console") return exporter;
  if (exporter !== "otlp") throw new FatalError(`${variable} must be otlp, console or none.`);
  const protocol = PROTOCOLS.find((known) => known === (otlp("PROTOCOL") || PROTOCOLS[0]));
  if (!protocol) throw new FatalError(`OTEL_EXPORTER_OTLP_PROTOCOL must be one of ${PROTOCOLS.join(", ")}.`);
  return protocol;
}

/** One process's metrics and traces. The SDK is loaded only when something asks for them. */
export class Telemetry {
  readonly metrics = new Metrics();
  /** Set while traces are exported. */
  tracing: Tracing | undefined;
  #stop: (() => Promise<unknown>) | undefined;

  async export(version: string, logger: Logger): Promise<void> {
    const to = { traces: destinationOf("TRACES"), metrics: destinationOf("METRICS") };
    if (!to.traces && !to.metrics) return;
    const { startExport } = await import("./export.ts");
    ({ tracing: this.tracing, stop: this.#stop } = await startExport(to, this.metrics, version, logger));
  }

  async prometheusText(): Promise<string> {
    return (await import("./producer.ts")).prometheusText(this.metrics);
  }

  /** Sends what is left. A collector that is down does not hold the process up for long. */
  async stop(): Promise<void> {
    if (this.#stop) await withTimeout(this.#stop(), FLUSH_MS, "the collector").catch(() => {});
  }
}
