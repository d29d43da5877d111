import { Backoff, Bell, type Logger } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import type { Backends, Projector } from "@statekeel/projector";
import type { Identity } from "@statekeel/schemas";
import { AppendObserver } from "./appends.ts";
import type { Clocks } from "./clock/store-clock.ts";
import { bytesOf } from "./commands.ts";
import type { Greeting, Reply, Result, Submission } from "./endpoint.ts";
import { FairQueue } from "./fair-queue.ts";
import type { ViewAccess } from "./known-rows.ts";
import { Sweeper } from "./sweeper.ts";
import { BATCH_BYTES, type Job, Term } from "./term.ts";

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
  readonly #work = new Bell();
  readonly #termBegan = new Bell();
  readonly #stopping = new AbortController();
  readonly #access: ViewAccess & { signal: AbortSignal };
  readonly #queue = new FairQueue<QueuedJob>(({ submission }) => bytesOf(submission.command));
  readonly #observer: AppendObserver;
  readonly #identity: Identity;
  readonly #clocks: Clocks;
  readonly #logger: Logger;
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

  constructor(
    private readonly partition: Partition,
    { identity, views, logger, telemetry }: Backends,
    projector: Projector,
    eraseWithinMs: number,
  ) {
    const { shard } = partition;
    this.#access = {
      shard,
      view: views.view(shard),
      store: identity.store,
      projector,
      signal: this.#stopping.signal,
    };
    this.#observer = new AppendObserver(shard, telemetry, logger);
    this.#identity = identity;
    this.#clocks = { own: () => Date.now(), shared: views.now, monotonic: () => performance.now() };
    this.#logger = logger;
    void this.#run();
    void new Sweeper(
      partition,
      this.#access,
      (work) => this.#inTerm(work),
      () => views.clean(),
      () => this.#term?.clock.now() ?? views.now?.() ?? Date.now(),
      eraseWithinMs,
      logger,
    ).run();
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
        const span = this.#observer.spanOf(submission);
        const finish = (result: Result): void => {
          if (results[index]) return;
          results[index] = result;
          span?.end(result.kind, result.kind === "unknown");
          if (--open === 0) resolve({ results, end: this.#term?.end ?? 0 });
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
    return term && !term.failure && term.number > above ? { term: term.number, end: term.end } : null;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const backoff = new Backoff(this.#logger, `write ${this.partition.shard.name}`);
    while (!signal.aborted) {
      try {
        if (this.#term?.failure) throw this.#term.failure;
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
        else if (this.#wantedAbove === undefined && !this.#term?.failure && !signal.aborted)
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
    if (!this.#term)
      this.#term = await Term.begin(
        this.partition,
        this.#access,
        this.#identity,
        this.#clocks,
        this.#observer,
        () => this.#work.ring(),
      );
    else if (this.#term.number <= above) await this.#term.renew();
    // Whoever needs a later term still will ask again.
    this.#wantedAbove = undefined;
    this.#termBegan.ring();
  }

  async #endTerm(reason: unknown): Promise<void> {
    const term = this.#term;
    this.#term = undefined;
    // Waited for first, by every caller, because some of the jobs being staged may be in the append in flight.
    if (term) this.#aborting = term.abort(reason);
    await this.#aborting;
    for (const job of [...this.#staging, ...this.#queue.take(Number.POSITIVE_INFINITY)]) job.finish(UNDECIDED);
    this.#staging = [];
    this.#chore?.reject(reason);
    this.#chore = undefined;
    this.#access.projector.hand(this.partition.shard, null);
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
