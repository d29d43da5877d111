/** A place in a trace travels as W3C `traceparent` text, inside this process and between processes. */
const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(?=$|-)/;

export function validTrace(text: unknown): string | undefined {
  return typeof text === "string" ? TRACEPARENT.exec(text)?.[0] : undefined;
}

export function traceIdOf(trace: string | undefined): string | undefined {
  return trace?.slice(3, 35);
}

export interface TraceSpan {
  /** For its children. */
  readonly trace: string;
  readonly sampled: boolean;
  link(other: TraceSpan): void;
  end(outcome: string, failed: boolean): void;
}

export interface Tracing {
  start(
    name: string,
    kind: "server" | "internal" | "producer",
    parent: string | undefined,
    attributes: Record<string, string | number>,
  ): TraceSpan;
}
