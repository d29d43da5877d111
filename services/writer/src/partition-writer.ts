import { Backoff, Condition } from "@statekeel/base";
import type { Backends, Handshake, Reply, Result, Submission } from "@statekeel/cluster";
import type { Partition } from "@statekeel/log";
import { bytesOf } from "@statekeel/machine";
import type { LocalProjector } from "@statekeel/projection";
import { AppendObserver } from "./append-observer.ts";
import { BATCH_BYTES } from "./appender.ts";
import type { WriterContext } from "./context.ts";
import { FairQueue } from "./fair-queue.ts";
import type { PendingCommand } from "./pending-command.ts";
import { Sweeper } from "./sweeper.ts";
import { WriterTerm } from "./term.ts";

/** How long a handshake waits for a term before the API is told to ask again. */
const HANDSHAKE_MS = 500;
const IDLE_MS = 60_000;
const NOT_STORED = { kind: "not_stored" } as const;

interface QueuedCommand extends PendingCommand {
  term: number;
  abandoned(): boolean;
}

interface ExclusiveWork {
  work(term: WriterTerm): Promise<void>;
  resolve(): void;
  reject(error: unknown): void;
}

const laneOf = ({ submission }: PendingCommand): string => submission.tokenName;

/** Writes one partition until stopped: it queues commands, and begins a term whenever one is needed. */
export class PartitionWriter {
  readonly #work: Condition;
  readonly #termBegan: Condition;
  readonly #stopping = new AbortController();
  readonly #context: WriterContext;
  readonly #queue = new FairQueue<QueuedCommand>(({ submission }) => bytesOf(submission.command));
  /** Taken from the queue, and being decided. */
  #deciding: QueuedCommand[] = [];
  #exclusive: ExclusiveWork | undefined;
  #term: WriterTerm | undefined;
  #aborting: Promise<void> | undefined;
  /**
   * Someone wants a term above this. A lost term is begun again only on demand, so that two writers
   * that both think they own an idle partition do not take it from each other for ever.
   */
  #wantedAbove: number | undefined = -1;

  constructor(partition: Partition, backends: Backends, projector: LocalProjector, eraseWithinMs: number) {
    const { id: partitionId } = partition;
    const { identity, views, logger, telemetry, runtime } = backends;
    const observer = new AppendObserver(partitionId, telemetry, logger);
    const { signal } = this.#stopping;
    this.#context = {
      partition,
      backends,
      partitionId,
      view: views.view(partitionId),
      storeId: identity.store,
      projector,
      observer,
      signal,
    };
    this.#work = new Condition(runtime);
    this.#termBegan = new Condition(runtime);
    void this.#run();
    const now = (): number => this.#term?.clock.now() ?? views.now?.() ?? runtime.now();
    void new Sweeper(this.#context, (work) => this.#inTerm(work), now, eraseWithinMs).run();
  }

  /** See `StoreClock`. Undefined between terms. */
  get skewMs(): number | undefined {
    return this.#term?.clock.skewMs;
  }

  async handshake(above: number): Promise<Handshake | null> {
    if (!this.#offer(above)) {
      this.#wantedAbove = Math.max(this.#wantedAbove ?? -1, above);
      this.#work.notifyAll();
      await this.#termBegan.wait(HANDSHAKE_MS);
    }
    return this.#offer(above);
  }

  submit(term: number, submissions: Submission[], abandoned: (index: number) => boolean): Promise<Reply> {
    if (term !== this.#term?.number || submissions.length === 0) {
      return Promise.resolve({ results: submissions.map(() => NOT_STORED), end: 0 });
    }
    return new Promise((resolve) => {
      const results = new Array<Result>(submissions.length);
      let open = submissions.length;
      for (const [index, submission] of submissions.entries()) {
        const traceSpan = this.#context.observer.spanOf(submission);
        const finish = (result: Result): void => {
          if (results[index]) return;
          results[index] = result;
          traceSpan?.end(result.kind, result.kind === "maybe_stored");
          if (--open === 0) resolve({ results, end: this.#term?.appender.end ?? 0 });
        };
        this.#queue.push(submission.tokenName, {
          submission,
          traceSpan,
          term,
          abandoned: () => abandoned(index),
          finish,
        });
      }
      this.#work.notifyAll();
    });
  }

  /** Resolves when every command has its answer, even if the log gives none. */
  stop(): Promise<void> {
    this.#stopping.abort();
    this.#work.notifyAll();
    return this.#endTerm(new Error("the writer gave the partition up"));
  }

  async #inTerm(work: (term: WriterTerm) => Promise<void>): Promise<void> {
    await this.handshake(-1);
    if (!this.#term) throw new Error("the writer has no term");
    return new Promise((resolve, reject) => {
      this.#exclusive = { work, resolve, reject };
      this.#work.notifyAll();
    });
  }

  #offer(above: number): Handshake | null {
    const term = this.#term;
    return term && !term.appender.failure && term.number > above
      ? { term: term.number, end: term.appender.end }
      : null;
  }

  async #run(): Promise<void> {
    const { signal, partitionId, backends } = this.#context;
    const backoff = new Backoff(backends.logger, `write ${partitionId.name}`, backends.runtime);
    while (!signal.aborted) {
      try {
        if (this.#term?.appender.failure) throw this.#term.appender.failure;
        if (this.#wantedAbove !== undefined) {
          await this.#beginTerm(this.#wantedAbove);
          backoff.succeeded();
        }
        if (this.#term && this.#exclusive) {
          await this.#exclusive.work(this.#term);
          this.#exclusive.resolve();
          this.#exclusive = undefined;
        }
        if (this.#term && !this.#queue.empty) await this.#decideQueued(this.#term);
        else if (this.#wantedAbove === undefined && !this.#term?.appender.failure && !signal.aborted)
          await this.#work.wait(IDLE_MS);
      } catch (error) {
        await this.#endTerm(error);
        await backoff.failed(error, signal);
      }
    }
    // A term may have begun since `stop`.
    await this.stop();
  }

  async #beginTerm(above: number): Promise<void> {
    if (!this.#term) this.#term = await WriterTerm.begin(this.#context, () => this.#work.notifyAll());
    else if (this.#term.number <= above) await this.#term.renew();
    // Whoever needs a later term still will ask again.
    this.#wantedAbove = undefined;
    this.#termBegan.notifyAll();
  }

  async #endTerm(reason: unknown): Promise<void> {
    const term = this.#term;
    this.#term = undefined;
    // Waited for first, by every caller, because some of the commands being decided may be in the append in flight.
    if (term) this.#aborting = term.appender.abort(reason);
    await this.#aborting;
    for (const pending of [...this.#deciding, ...this.#queue.take(Number.POSITIVE_INFINITY)])
      pending.finish(NOT_STORED);
    this.#deciding = [];
    this.#exclusive?.reject(reason);
    this.#exclusive = undefined;
    this.#context.projector.onAppend(this.#context.partitionId, null);
    this.#termBegan.notifyAll();
  }

  async #decideQueued(term: WriterTerm): Promise<void> {
    for (const pending of this.#queue.take(BATCH_BYTES)) {
      if (pending.term !== term.number || pending.abandoned()) pending.finish(NOT_STORED);
      else this.#deciding.push(pending);
    }
    const undecided = await term.decideAll(this.#deciding);
    // If the term has ended meanwhile, they have had their answer, and none is being decided.
    const last = this.#deciding.at(-undecided.length - 1);
    if (last && undecided.length > 0) this.#queue.putBack(undecided, laneOf, laneOf(last));
    this.#deciding = [];
  }
}
