import { ValueType } from "@opentelemetry/api";
import { millisToHrTime } from "@opentelemetry/core";
import { PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { emptyResource } from "@opentelemetry/resources";
import {
  AggregationTemporality,
  DataPointType,
  type MetricData,
  type MetricProducer,
} from "@opentelemetry/sdk-metrics";
import { type Buckets, Cell } from "./instruments.ts";
import type { Metrics } from "./metrics.ts";

const POINT_TYPES = { counter: DataPointType.SUM, gauge: DataPointType.GAUGE, histogram: DataPointType.HISTOGRAM };

function pointOf(series: Cell | Buckets): unknown {
  if (series instanceof Cell) return series.value;
  const { boundaries, counts, sum } = series;
  return { buckets: { boundaries, counts: [...counts] }, sum, count: counts.reduce((all, count) => all + count) };
}

/** Our metrics, in the form that OpenTelemetry's readers take. */
export function producerOf(metrics: Metrics): MetricProducer {
  return {
    async collect() {
      await metrics.refresh();
      const times = { startTime: millisToHrTime(performance.timeOrigin), endTime: millisToHrTime(Date.now()) };
      const all = metrics.families.map((family) => ({
        descriptor: { name: family.name, description: family.description, unit: "", valueType: ValueType.DOUBLE },
        aggregationTemporality: AggregationTemporality.CUMULATIVE,
        dataPointType: POINT_TYPES[family.kind],
        isMonotonic: family.kind === "counter",
        dataPoints: Array.from(family, ([attributes, series]) => ({
          ...times,
          attributes,
          value: pointOf(series),
        })),
      })) as MetricData[];
      const scopeMetrics = [
        { scope: { name: "statekeel" }, metrics: all.filter(({ dataPoints }) => dataPoints.length > 0) },
      ];
      return { resourceMetrics: { resource: emptyResource(), scopeMetrics }, errors: [] };
    },
  };
}

export async function prometheusText(metrics: Metrics): Promise<string> {
  const { resourceMetrics } = await producerOf(metrics).collect();
  return new PrometheusSerializer(undefined, false, undefined, true, true).serialize(resourceMetrics);
}
