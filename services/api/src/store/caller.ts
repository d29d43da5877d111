import { NODE_RUNTIME, type Runtime } from "@statekeel/base";
import type { Reservation } from "@statekeel/http";
import { traceIdOf } from "@statekeel/telemetry";
import { ANYONE, type Token } from "../access/token.ts";
import { AnswerMemory } from "./answer-memory.ts";
import { Deadline } from "./deadline.ts";

/** Whoever an operation is done for: a request, or the store itself. */
export class Caller {
  /** Where its work belongs in a trace. */
  trace: string | undefined;
  readonly deadline: Deadline;
  readonly memory: AnswerMemory;

  constructor(
    private readonly reservation?: Reservation,
    readonly token: Token = ANYONE,
    runtime: Runtime = NODE_RUNTIME,
  ) {
    this.deadline = new Deadline(reservation, runtime);
    this.memory = new AnswerMemory(reservation);
  }

  /** For a log line about this caller's work. */
  get logFields(): object {
    return { token: this.token.name, trace_id: traceIdOf(this.trace) };
  }

  get hungUp(): boolean {
    return this.reservation?.hungUp ?? false;
  }
}
