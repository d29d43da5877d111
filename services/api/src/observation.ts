import type { Logger } from "@statekeel/base";
import type { OperationName, ProblemCode } from "@statekeel/schemas";
import type { Telemetry, TraceSpan } from "@statekeel/telemetry";
import type { Caller } from "./store/caller.ts";

/** One operation as metrics, traces and the log see it. They learn its name and outcome, and none of its data. */
export class Observation {
  readonly #startedAt = performance.now();
  readonly #span: TraceSpan | undefined;

  constructor(
    private readonly sinks: { telemetry: Telemetry; logger: Logger },
    private readonly name: OperationName,
    private readonly caller: Caller,
  ) {
    this.#span = sinks.telemetry.tracing?.start(name, "server", caller.trace, {
      "statekeel.token": caller.token.name,
    });
    if (this.#span) caller.trace = this.#span.trace;
  }

  end(outcome: ProblemCode | "ok"): void {
    const { name: operation, sinks } = this;
    const { metrics } = sinks.telemetry;
    const ms = performance.now() - this.#startedAt;
    metrics.operations.of(operation, outcome).add();
    metrics.operationSeconds.of(operation).record(ms / 1000);
    this.#span?.end(outcome, outcome === "unavailable" || outcome === "overloaded");
    if (sinks.logger.level === "debug") {
      sinks.logger.debug({ ...this.caller.logFields, operation, outcome, ms: Math.round(ms) }, "answered");
    }
  }
}
