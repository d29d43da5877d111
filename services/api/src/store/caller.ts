import type { Claim } from "@statekeel/http";
import type { ImportJob } from "@statekeel/schemas";
import { ANSWER_BYTES_MAX, HOLD_MS, Problem } from "@statekeel/schemas";
import { traceIdOf } from "@statekeel/telemetry";
import type { Token } from "../access/token.ts";
import { ANYONE } from "../access/token.ts";

/** One wait for a back end, as the code that does the waiting sees it. */
export class Wait {
  /** Why the wait goes on, for the error if it runs out. */
  cause = "no answer came";
  /** Set once a write has left this process. */
  sent = false;
  expired = false;

  constructor(private readonly caller: Caller) {}

  /** Nobody wants the result any more, so nothing further may be sent for it. */
  get over(): boolean {
    return this.expired || this.caller.hungUp;
  }
}

/** Whoever an operation is done for: a request, or the store itself. */
export class Caller {
  /** Where its work belongs in a trace. */
  trace: string | undefined;
  /** An import that was under way in a partition that it read. */
  importing: ImportJob | null = null;
  #progressAt: number | undefined;
  /** How much more the answer may hold. */
  answerRoom = ANSWER_BYTES_MAX;
  #fetching: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly claim?: Claim,
    readonly token: Token = ANYONE,
  ) {}

  /** For a log line about this caller's work. */
  get logFields(): object {
    return { token: this.token.name, trace_id: traceIdOf(this.trace) };
  }

  get hungUp(): boolean {
    return this.claim?.hungUp ?? false;
  }

  /** Makes room in memory for a part of the answer. */
  reserve(bytes: number): Promise<void> | undefined {
    this.#checkRoom(bytes);
    this.answerRoom -= bytes;
    return this.claim?.reserve(bytes);
  }

  /**
   * Fetches from the log, where a record's size shows only once it is in memory. So a caller's fetches
   * take turns, each with room for `bytesMax`, and keep room for what `keptBytes` says of the result.
   */
  fetch<T>(bytesMax: number, work: () => Promise<T>, keptBytes: (result: T) => number): Promise<T> {
    const fetched = this.#fetching.then(async () => {
      this.#checkRoom(1);
      await this.claim?.reserve(bytesMax);
      const result = await work().finally(() => this.claim?.release(bytesMax));
      await this.reserve(keptBytes(result));
      return result;
    });
    this.#fetching = fetched.catch(() => {});
    return fetched;
  }

  #checkRoom(bytes: number): void {
    if (bytes <= this.answerRoom) return;
    this.answerRoom = 0;
    throw new Problem("too_large", "The answer has no room for this beside the rest. Ask for less at a time.");
  }

  /**
   * Holds the caller through an outage rather than fail it fast, which would stop a fleet of agents.
   * The hold counts from its last progress, so a long list or purge is not cut short.
   */
  hold<T>(work: (wait: Wait) => Promise<T>): Promise<T> {
    const now = performance.now();
    this.#progressAt ??= now - (this.claim?.waitedMs ?? 0);
    const wait = new Wait(this);
    return new Promise((resolve, reject) => {
      const expire = (): void => {
        wait.expired = true;
        const fate = wait.sent ? " The write may or may not have been stored." : "";
        reject(new Problem("unavailable", `The store cannot answer now: ${wait.cause}.${fate} Try again.`));
      };
      const remainingMs = Math.ceil((this.#progressAt as number) + HOLD_MS - now);
      if (remainingMs <= 0) return expire();
      const timer = setTimeout(expire, remainingMs);
      work(wait).then(
        (result) => {
          clearTimeout(timer);
          this.#progressAt = performance.now();
          resolve(result);
        },
        (error) => {
          clearTimeout(timer);
          if (wait.over) expire();
          else reject(error);
        },
      );
    });
  }
}
