import { Backoff, Bell } from "@statekeel/base";
import type { Backends, Greeting, Reply, Result, Submission } from "@statekeel/cluster";
import type { Partition } from "@statekeel/log";
import { bytesOf } from "@statekeel/machine";
import type { LocalProjector } from "@statekeel/projection";
import { BATCH_BYTES, type Job } from "./appender.ts";
import { AppendObserver } from "./appends.ts";
import type { WriterContext } from "./context.ts";
import { FairQueue } from "./fair-queue.ts";
import { Sweeper } from "./sweeper.ts";
import { Term } from "./term.ts";

/** How long a greeting waits for a term before the API is told to ask again. */
const GREETING_MS = 500;
const IDLE_MS = 60_000;
const UNDECIDED = { kind: "undecided" } as const;

interface QueuedJob extends Job {
  term: number;
  abandoned(): boolean;
}

interface Chore {
  work(term: Term): Promise<void>;
  resolve(): void;
  reject(error: unknown): void;
}

/** Writes one partition until stopped: it queues commands, and begins a term whenever one is needed. */
export class Owner {
  readonly #work: Bell;
  readonly #termBegan: Bell;
  readonly #stopping = new AbortController();
  readonly #context: WriterContext;
  readonly #queue = new FairQueue<QueuedJob>(({ submission }) => bytesOf(submission.command));
  /** Taken from the queue, and being decided. */
  #staging: QueuedJob[] = [];
  #chore: Chore | undefined;
  #term: Term | undefined;
  #aborting: Promise<void> | undefined;
  /**
   * Someone wants a term above this. A lost term is begun again only on demand, so that two writers
   * that both think they own an idle partition do not take it from each other for ever.
   */
  #wantedAbove: number | undefined = -1;

  constructor(partition: Partition, backends: Backends, projector: LocalProjector, eraseWithinMs: number) {
    const { shard } = partition;
    const { identity, views, logger, telemetry, runtime } = backends;
    const observer = new AppendObserver(shard, telemetry, logger);
    const { signal } = this.#stopping;
    this.#context = {
      partition,
      backends,
      shard,
      view: views.view(shard),
      store: identity.store,
      projector,
      observer,
      signal,
    };
    this.#work = new Bell(runtime);
    this.#termBegan = new Bell(runtime);
    void this.#run();
    const now = (): number => this.#term?.clock.now() ?? views.now?.() ?? runtime.now();
    void new Sweeper(this.#context, (work) => this.#inTerm(work), now, eraseWithinMs).run();
  }

  /** See `StoreClock`. Undefined between terms. */
  get skewMs(): number | undefined {
    return this.#term?.clock.skewMs;
  }

  async greet(above: number): Promise<Greeting | null> {
    if (!this.#greeting(above)) {
      this.#wantedAbove = Math.max(this.#wantedAbove ?? -1, above);
      this.#work.ring();
      await this.#termBegan.wait(GREETING_MS);
    }
    return this.#greeting(above);
  }

  submit(term: number, submissions: Submission[], abandoned: (index: number) => boolean): Promise<Reply> {
    if (term !== this.#term?.number || submissions.length === 0) {
      return Promise.resolve({ results: submissions.map(() => UNDECIDED), end: 0 });
    }
    return new Promise((resolve) => {
      const results = new Array<Result>(submissions.length);
      let open = submissions.length;
      for (const [index, submission] of submissions.entries()) {
        const span = this.#context.observer.spanOf(submission);
        const finish = (result: Result): void => {
          if (results[index]) return;
          results[index] = result;
          span?.end(result.kind, result.kind === "unknown");
          if (--open === 0) resolve({ results, end: this.#term?.appender.end ?? 0 });
        };
        this.#queue.push(submission.token, { submission, span, term, abandoned: () => abandoned(index), finish });
      }
      this.#work.ring();
    });
  }

  /** Resolves when every command has its answer, even if the log gives none. */
  stop(): Promise<void> {
    this.#stopping.abort();
    this.#work.ring();
    return this.#endTerm(new Error("the writer gave the partition up"));
  }

  async #inTerm(work: (term: Term) => Promise<void>): Promise<void> {
    await this.greet(-1);
    if (!this.#term) throw new Error("the writer has no term");
    return new Promise((resolve, reject) => {
      this.#chore = { work, resolve, reject };
      this.#work.ring();
    });
  }

  #greeting(above: number): Greeting | null {
    const term = this.#term;
    return term && !term.appender.failure && term.number > above
      ? { term: term.number, end: term.appender.end }
      : null;
  }

  async #run(): Promise<void> {
    const { signal, shard, backends } = this.#context;
    const backoff = new Backoff(backends.logger, `write ${shard.name}`, backends.runtime);
    while (!signal.aborted) {
      try {
        if (this.#term?.appender.failure) throw this.#term.appender.failure;
        if (this.#wantedAbove !== undefined) {
          await this.#beginTerm(this.#wantedAbove);
          backoff.succeeded();
        }
        if (this.#term && this.#chore) {
          await this.#chore.work(this.#term);
          this.#chore.resolve();
          this.#chore = undefined;
        }
        if (this.#term && !this.#queue.empty) await this.#stage(this.#term);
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
    if (!this.#term) this.#term = await Term.begin(this.#context, () => this.#work.ring());
    else if (this.#term.number <= above) await this.#term.renew();
    // Whoever needs a later term still will ask again.
    this.#wantedAbove = undefined;
    this.#termBegan.ring();
  }

  async #endTerm(reason: unknown): Promise<void> {
    const term = this.#term;
    this.#term = undefined;
    // Waited for first, by every caller, because some of the jobs being staged may be in the append in flight.
    if (term) this.#aborting = term.appender.abort(reason);
    await this.#aborting;
    for (const job of [...this.#staging, ...this.#queue.take(Number.POSITIVE_INFINITY)]) job.finish(UNDECIDED);
    this.#staging = [];
    this.#chore?.reject(reason);
    this.#chore = undefined;
    this.#context.projector.hand(this.#context.shard, null);
    this.#termBegan.ring();
  }

  async #stage(term: Term): Promise<void> {
    for (const job of this.#queue.take(BATCH_BYTES)) {
      if (job.term !== term.number || job.abandoned()) job.finish(UNDECIDED);
      else this.#staging.push(job);
    }
    await term.stage(this.#staging);
    this.#staging = [];
  }
}
