import type { Counter } from "@opentelemetry/api";
import { PrometheusExporter, PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider } from "@opentelemetry/sdk-metrics";

/** What one process counts. */
export class Metrics {
  readonly forks: Counter;
  readonly #reader = new PrometheusExporter({ preventServerStart: true });

  constructor() {
    const resource = resourceFromAttributes({ "service.name": "statekeel" });
    const meter = new MeterProvider({ resource, readers: [this.#reader] }).getMeter("statekeel");
    this.forks = meter.createCounter("statekeel_forks", {
      description: "Calls refused because another is stored at their seq.",
    });
    // So that the first fork is a rise that an alert can see.
    this.forks.add(0);
  }

  /** In Prometheus's text format. */
  async text(): Promise<string> {
    return new PrometheusSerializer(undefined, false, undefined, true, true).serialize(
      (await this.#reader.collect()).resourceMetrics,
    );
  }
}
