import {
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { parseTraceParent } from "@opentelemetry/core";
import type { TraceSpan, Tracing } from "./trace.ts";

const KINDS = { server: SpanKind.SERVER, internal: SpanKind.INTERNAL, producer: SpanKind.PRODUCER };

class OpenSpan implements TraceSpan {
  readonly trace: string;
  readonly sampled: boolean;

  constructor(private readonly span: Span) {
    const { traceId, spanId, traceFlags } = span.spanContext();
    this.sampled = (traceFlags & 1) === 1;
    this.trace = `00-${traceId}-${spanId}-0${traceFlags & 1}`;
  }

  link(other: TraceSpan): void {
    this.span.addLink({ context: parseTraceParent(other.trace) as SpanContext });
  }

  end(outcome: string, failed: boolean): void {
    this.span.setAttribute("statekeel.outcome", outcome);
    if (failed) this.span.setStatus({ code: SpanStatusCode.ERROR });
    this.span.end();
  }
}

export function tracingWith(tracer: Tracer): Tracing {
  return {
    start(name, kind, parent, attributes) {
      const place = parent && parseTraceParent(parent);
      const context = place ? trace.setSpanContext(ROOT_CONTEXT, { ...place, isRemote: true }) : ROOT_CONTEXT;
      return new OpenSpan(tracer.startSpan(name, { kind: KINDS[kind], attributes }, context));
    },
  };
}
