import type { Logger } from "@statekeel/base";
import type { Submission } from "@statekeel/cluster";
import type { PartitionId } from "@statekeel/schemas";
import { type Telemetry, type TraceSpan, traceIdOf } from "@statekeel/telemetry";
import type { PendingCommand } from "./pending-command.ts";

/** What metrics, traces and the log learn of one partition's appends. */
export class AppendObserver {
  constructor(
    private readonly partitionId: PartitionId,
    private readonly telemetry: Telemetry,
    private readonly logger: Logger,
  ) {}

  /** Covers a command from its arrival to its answer. */
  spanOf({ trace }: Submission): TraceSpan | undefined {
    if (!trace) return undefined;
    return this.telemetry.tracing?.start("write", "internal", trace, {
      "statekeel.partition": this.partitionId.name,
    });
  }

  /** An append serves many traces. It is a child in the first, and linked with the others. */
  begin(
    commands: readonly PendingCommand[],
    offset: number,
    records: number,
    bytes: number,
  ): (failed: boolean) => void {
    const { partitionId, logger } = this;
    const { metrics, tracing } = this.telemetry;
    const startedAt = performance.now();
    const [first, ...others] = tracing
      ? commands.flatMap(({ traceSpan }) => (traceSpan?.sampled ? [traceSpan] : []))
      : [];
    const span =
      first &&
      tracing?.start("append", "producer", first.trace, {
        "statekeel.partition": partitionId.name,
        "statekeel.offset": offset,
        "statekeel.records": records,
        "statekeel.bytes": bytes,
      });
    for (const other of span ? others : []) {
      span?.link(other);
      other.link(span as TraceSpan);
    }
    return (failed) => {
      span?.end(failed ? "unknown" : "ok", failed);
      metrics.appendSeconds.of(partitionId.stream).record((performance.now() - startedAt) / 1000);
      metrics.appendRecords.of(partitionId.stream).record(records);
      metrics.appendBytes.of(partitionId.stream).record(bytes);
      if (logger.level !== "debug") return;
      for (const trace_id of new Set(commands.map(({ submission }) => traceIdOf(submission.trace)))) {
        logger.debug({ trace_id, partition: partitionId.name, offset, records, failed }, "appended");
      }
    };
  }
}
