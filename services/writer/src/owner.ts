import { Backoff, Bell, type Logger } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import { type Identity, MIB } from "@statekeel/schemas";
import { bytesOf } from "./commands.ts";
import type { Greeting, Reply, Submission } from "./endpoint.ts";
import type { ViewAccess } from "./known-rows.ts";
import { Sweeper } from "./sweeper.ts";
import { type Job, Term } from "./term.ts";

/** A target. Reading one old version fetches its whole batch, and larger ones gain little. */
const BATCH_BYTES = MIB;
/** How long a greeting waits for a term before the API is told to ask again. */
const GREETING_MS = 500;
const IDLE_MS = 60_000;

interface QueuedJob extends Job {
  term: number;
  abandoned(): boolean;
  finish(): void;
}

/** Writes one partition, until stopped. One batch is in flight, and what arrives meanwhile forms the next. */
export class Owner {
  readonly #work = new Bell();
  readonly #termBegan = new Bell();
  readonly #stopping = new AbortController();
  readonly #access: ViewAccess;
  readonly #running: Promise<void>;
  #queue: QueuedJob[] = [];
  #chore: { work(term: Term): Promise<void>; resolve(): void; reject(error: unknown): void } | undefined;
  #term: Term | undefined;
  /**
   * Someone wants a term above this. A lost term is begun again only on demand, so that two writers
   * that both think they own an idle partition do not take it from each other for ever.
   */
  #wantedAbove: number | undefined = -1;

  constructor(
    private readonly partition: Partition,
    access: Omit<ViewAccess, "signal">,
    private readonly identity: Identity,
    eraseWithinMs: number,
    private readonly logger: Logger,
  ) {
    this.#access = { ...access, signal: this.#stopping.signal };
    const sweeper = new Sweeper(partition, this.#access, (work) => this.#inTerm(work), eraseWithinMs, logger);
    this.#running = this.#run();
    void sweeper.run();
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
    return new Promise((resolve) => {
      let open = submissions.length;
      const finish = (): void => {
        if (--open <= 0) resolve({ results: jobs.map(({ result }) => result), end: this.#term?.end ?? 0 });
      };
      const jobs = submissions.map((submission, index): QueuedJob => {
        return { submission, term, result: { kind: "undecided" }, abandoned: () => abandoned(index), finish };
      });
      if (term !== this.#term?.number || open === 0) {
        open = 0;
        return finish();
      }
      for (const job of jobs) this.#queue.push(job);
      this.#work.ring();
    });
  }

  /** Resolves when the batch in flight has its answer. */
  stop(): Promise<void> {
    this.#stopping.abort();
    this.#work.ring();
    return this.#running;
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
    return this.#term && this.#term.number > above ? { term: this.#term.number, end: this.#term.end } : null;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const backoff = new Backoff(this.logger, `write ${this.partition.shard.name}`);
    while (!signal.aborted) {
      try {
        if (this.#wantedAbove !== undefined) await this.#beginTerm(this.#wantedAbove);
        if (this.#term && this.#chore) {
          await this.#chore.work(this.#term);
          this.#chore.resolve();
          this.#chore = undefined;
        }
        if (this.#term && this.#queue.length > 0) await this.#commit(this.#term);
        else if (this.#wantedAbove === undefined && !signal.aborted) await this.#work.wait(IDLE_MS);
        if (this.#term) backoff.succeeded();
      } catch (error) {
        this.#endTerm();
        await backoff.failed(error, signal);
      }
    }
    this.#endTerm();
  }

  async #beginTerm(above: number): Promise<void> {
    if (!this.#term) this.#term = await Term.begin(this.partition, this.#access, this.identity);
    else if (this.#term.number <= above) await this.#term.renew();
    // Whoever needs a later term still will ask again.
    this.#wantedAbove = undefined;
    this.#termBegan.ring();
  }

  #endTerm(): void {
    this.#term = undefined;
    this.#chore?.reject(new Error("the writer's term ended"));
    this.#chore = undefined;
    this.#access.projector.hand(this.partition.shard, null);
    for (const job of this.#queue.splice(0)) job.finish();
    this.#termBegan.ring();
  }

  async #commit(term: Term): Promise<void> {
    const jobs: QueuedJob[] = [];
    let taken = 0;
    for (let bytes = 0; taken < this.#queue.length && bytes < BATCH_BYTES; taken++) {
      const job = this.#queue[taken] as QueuedJob;
      if (job.term !== term.number || job.abandoned()) {
        job.finish();
      } else {
        jobs.push(job);
        bytes += bytesOf(job.submission.command);
      }
    }
    this.#queue = this.#queue.slice(taken);

    let deferred: QueuedJob[] = [];
    try {
      deferred = (await term.commit(jobs)) as QueuedJob[];
      if (deferred.length > 0) this.#queue = [...deferred, ...this.#queue];
    } finally {
      for (const job of jobs) if (!deferred.includes(job)) job.finish();
    }
  }
}
