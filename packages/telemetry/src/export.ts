import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setGlobalErrorHandler } from "@opentelemetry/core";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  ConsoleMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
} from "@opentelemetry/sdk-metrics";
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ConsoleSpanExporter,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";
import { FatalError, type Logger, messageOf } from "@statekeel/base";
import type { Metrics } from "./metrics.ts";
import { producerOf } from "./producer.ts";
import type { Destination } from "./telemetry.ts";
import type { Tracing } from "./trace.ts";
import { tracingWith } from "./tracing.ts";

/** The exporters read their own endpoints, headers and certificates from the environment. */
const TRACE_EXPORTERS: Record<Destination, () => Promise<SpanExporter>> = {
  console: async () => new ConsoleSpanExporter(),
  grpc: async () => new (await import("@opentelemetry/exporter-trace-otlp-grpc")).OTLPTraceExporter(),
  "http/json": async () => new (await import("@opentelemetry/exporter-trace-otlp-http")).OTLPTraceExporter(),
  "http/protobuf": async () => new (await import("@opentelemetry/exporter-trace-otlp-proto")).OTLPTraceExporter(),
};

const METRIC_EXPORTERS: Record<Destination, () => Promise<PushMetricExporter>> = {
  console: async () => new ConsoleMetricExporter(),
  grpc: async () => new (await import("@opentelemetry/exporter-metrics-otlp-grpc")).OTLPMetricExporter(),
  "http/json": async () => new (await import("@opentelemetry/exporter-metrics-otlp-http")).OTLPMetricExporter(),
  "http/protobuf": async () =>
    new (await import("@opentelemetry/exporter-metrics-otlp-proto")).OTLPMetricExporter(),
};

const REPORT_EVERY_MS = 60_000;

function millisecondsIn(variable: string, otherwise: number): number {
  const ms = Number(process.env[variable] || otherwise);
  if (!(ms > 0)) throw new FatalError(`${variable} must be a number of milliseconds.`);
  return ms;
}

export async function startExport(
  to: Record<"traces" | "metrics", Destination | undefined>,
  metrics: Metrics,
  version: string,
  logger: Logger,
): Promise<{ tracing: Tracing | undefined; stop(): Promise<unknown> }> {
  let reportedAt = Number.NEGATIVE_INFINITY;
  setGlobalErrorHandler((error) => {
    if (performance.now() - reportedAt < REPORT_EVERY_MS) return;
    reportedAt = performance.now();
    logger.warn(`telemetry was not exported: ${messageOf(error)}`);
  });

  // The process detector is left out, because a command line may hold a password.
  const ours = { "service.name": "statekeel", "service.version": version, "service.instance.id": randomUUID() };
  const resource = defaultResource()
    .merge(resourceFromAttributes({ ...ours, "host.name": hostname() }))
    .merge(detectResources({ detectors: [envDetector] }));

  const providers: { shutdown(): Promise<void> }[] = [];
  let tracing: Tracing | undefined;
  if (to.traces) {
    const spanProcessors = [new BatchSpanProcessor(await TRACE_EXPORTERS[to.traces]())];
    const provider = new BasicTracerProvider({ resource, spanProcessors });
    providers.push(provider);
    tracing = tracingWith(provider.getTracer("statekeel", version));
  }
  if (to.metrics) {
    const exportIntervalMillis = millisecondsIn("OTEL_METRIC_EXPORT_INTERVAL", 60_000);
    const reader = new PeriodicExportingMetricReader({
      exporter: await METRIC_EXPORTERS[to.metrics](),
      exportIntervalMillis,
      exportTimeoutMillis: Math.min(exportIntervalMillis, millisecondsIn("OTEL_METRIC_EXPORT_TIMEOUT", 30_000)),
      metricProducers: [producerOf(metrics)],
    });
    providers.push(new MeterProvider({ resource, readers: [reader] }));
  }
  return { tracing, stop: () => Promise.allSettled(providers.map((provider) => provider.shutdown())) };
}
