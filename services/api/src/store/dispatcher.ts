import { Backoff, type Logger, messageOf, type Runtime } from "@statekeel/base";
import { FlushScheduler } from "@statekeel/client/flush-scheduler";
import type { Result, Submission, WriterDirectory, WriterEndpoint } from "@statekeel/cluster";
import { bytesOf, type Command, type Outcome } from "@statekeel/machine";
import { MIB, type PartitionId } from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import type { Wait } from "./deadline.ts";

const SUBMIT_BYTES = 2 * MIB;
const RESEND_MS_MAX = 50;
/** A resent command is looked for from the last end that we heard of, so that must be recent. */
const END_AGE_MS_MAX = 2000;

interface Pending {
  submission: Submission;
  wait: Wait;
  resolve(outcome: Outcome): void;
  reject(error: Error): void;
}

interface Session {
  writer: WriterEndpoint;
  term: number;
  end: number;
  heardAt: number;
}

/** Takes one partition's commands to its writer, in batches, and sends each again until it has taken effect once. */
export class Dispatcher {
  readonly #idPrefix: string;
  #commandCount = 0;
  readonly #backoff: Backoff;
  /** What went wrong last, until it has been waited for. */
  #trouble: unknown;
  #queue: Pending[] = [];
  #session: Session | undefined;
  /** The last term in which a command's fate was unknown. Nothing more is sent in it. */
  #spentTerm = -1;
  #flushing = false;
  #inFlight = 0;
  readonly #scheduler: FlushScheduler;

  constructor(
    private readonly partitionId: PartitionId,
    private readonly writers: WriterDirectory,
    logger: Logger,
    private readonly runtime: Runtime,
  ) {
    this.#idPrefix = runtime.randomBytes(6).toString("base64url");
    this.#backoff = new Backoff(
      logger,
      `send commands to the writer of ${partitionId.name}`,
      runtime,
      RESEND_MS_MAX,
    );
    this.#scheduler = new FlushScheduler(
      () => void this.#flush(),
      { parts: 3, batchMin: 4, decay: 0.99 },
      runtime.defer,
    );
  }

  send(command: Command, caller: Caller): Promise<Outcome> {
    const id = this.#idPrefix + (this.#commandCount++).toString(36);
    const submission: Submission = {
      id,
      tokenName: caller.token.name,
      trace: caller.trace,
      command,
      searchFrom: null,
    };
    return caller.deadline.run(
      (wait) => new Promise((resolve, reject) => this.#enqueue({ submission, wait, resolve, reject })),
    );
  }

  #enqueue(pending: Pending): void {
    this.#queue.push(pending);
    this.#scheduler.queued(this.#queue.length, this.#inFlight + this.#queue.length);
  }

  async #flush(): Promise<void> {
    if (this.#flushing) return;
    this.#flushing = true;
    while (this.#dropAbandoned()) {
      const session = this.#session;
      const writer = this.writers.assigneeOf(this.partitionId.index);
      const usable = session && session.writer === writer && session.term > this.#spentTerm;
      if (usable && this.runtime.monotonic() - session.heardAt < END_AGE_MS_MAX) {
        while (this.#queue.length > 0) void this.#submit(session, this.#takeBatch());
      } else {
        if (this.#trouble) await this.#backoff.failed(this.#trouble);
        this.#trouble = await this.#handshake(this.writers.assigneeOf(this.partitionId.index));
      }
    }
    this.#flushing = false;
  }

  /** Says whether anything is left to send. */
  #dropAbandoned(): boolean {
    this.#queue = this.#queue.filter(({ wait, reject }) => {
      const { over } = wait;
      if (over) reject(new Error("the caller has gone"));
      return !over;
    });
    return this.#queue.length > 0;
  }

  /** Returns what went wrong, if anything. */
  async #handshake(writer: WriterEndpoint | undefined): Promise<string | undefined> {
    this.#session = undefined;
    let cause = writer ? "its writer is waiting for the log or the projector" : "no writer is running";
    try {
      const handshake = await writer?.handshake(this.partitionId.index, this.#spentTerm);
      if (writer && handshake) this.#session = { writer, ...handshake, heardAt: this.runtime.monotonic() };
    } catch (error) {
      cause = messageOf(error);
    }
    if (!this.#session)
      for (const { wait } of this.#queue) wait.cause = `${this.partitionId.name} takes no writes (${cause})`;
    return this.#session ? undefined : cause;
  }

  #takeBatch(): Pending[] {
    let count = 0;
    for (let bytes = 0; count < this.#queue.length && bytes < SUBMIT_BYTES; count++) {
      bytes += bytesOf((this.#queue[count] as Pending).submission.command);
    }
    return this.#queue.splice(0, count);
  }

  async #submit(session: Session, batch: Pending[]): Promise<void> {
    const endBefore = session.end;
    for (const { wait, submission } of batch) wait.sent = submission.command.type !== "clock.read";
    this.#inFlight += batch.length;
    let results: Result[] = [];
    try {
      const submissions = batch.map(({ submission }) => submission);
      const reply = await session.writer.submit(
        this.partitionId.index,
        session.term,
        submissions,
        (i) => batch[i]?.wait.over ?? true,
      );
      results = reply.results;
      session.end = Math.max(session.end, reply.end);
      session.heardAt = this.runtime.monotonic();
    } catch (error) {
      this.#trouble = error;
      for (const { wait } of batch) wait.cause = messageOf(error);
    }
    this.#inFlight -= batch.length;
    this.#scheduler.sent();

    for (const [index, pending] of batch.entries()) {
      const result = results[index] ?? { kind: "maybe_stored" };
      if (result.kind !== "maybe_stored" && result.kind !== "not_stored") {
        this.#backoff.succeeded();
        pending.resolve(result);
        continue;
      }
      if (result.kind === "maybe_stored") {
        pending.submission.searchFrom ??= endBefore;
        this.#spentTerm = Math.max(this.#spentTerm, session.term);
      }
      if (this.#session === session) this.#session = undefined;
      this.#enqueue(pending);
    }
  }
}
