import { Backoff, Condition, FatalError } from "@statekeel/base";
import type { Backends } from "@statekeel/cluster";
import type { Partition } from "@statekeel/log";
import { ViewUpdater } from "@statekeel/projection";
import { RecordSource } from "./record-source.ts";

/** A reader that is not woken by a step looks again after this long. */
const RECHECK_MS = 50;

/** A fetch and a step cost as much as a dozen records, so a busy partition is followed in fewer, larger steps. */
const BUSY_RECORDS = 8;
const BUSY_REST_MS = 4;

/** Keeps one partition's view up with its log, until stopped. */
export class PartitionProjector {
  readonly source: RecordSource;
  /** Set while a fault that needs an operator stops the partition. */
  halted: FatalError | undefined;
  readonly #advanced: Condition;
  readonly #stopping = new AbortController();
  #updater: ViewUpdater | undefined;

  constructor(
    private readonly partition: Partition,
    private readonly backends: Backends,
    private readonly lingerMs: () => number,
  ) {
    this.source = new RecordSource(partition, backends.runtime);
    this.#advanced = new Condition(backends.runtime);
    void this.#run();
  }

  /** Resolves when the view may have moved towards `offset`. */
  catchUp(offset: number): Promise<void> {
    this.source.demand(offset);
    return this.#advanced.wait(RECHECK_MS);
  }

  /** Whether the view has reached `offset`, as far as this projector knows. */
  hasReached(offset: number): boolean {
    return (this.#updater?.applied ?? 0) >= offset;
  }

  /** A step in flight may still land, which the watermark's guard makes harmless. */
  stop(): void {
    this.#stopping.abort();
    this.source.demand(0);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const { identity, views, logger, runtime } = this.backends;
    const { id: partitionId } = this.partition;
    const backoff = new Backoff(logger, `project ${partitionId.name}`, runtime);
    while (!signal.aborted) {
      try {
        this.#updater ??= await ViewUpdater.open(views.view(partitionId), identity.store, runtime);
        const fetched = await this.source.next(this.#updater.offset, this.#updater.settled, this.lingerMs());
        if (signal.aborted) return;
        const current = fetched
          ? await this.#updater.advance(fetched, "end" in fetched && fetched.next < fetched.end)
          : await this.#updater.isCurrent();
        if (!current) this.#updater = undefined;
        else if (fetched) this.#advanced.notifyAll();
        this.halted = undefined;
        backoff.succeeded();
        if (
          fetched &&
          "records" in fetched &&
          fetched.records.length >= BUSY_RECORDS &&
          fetched.next >= fetched.end
        )
          await this.source.rest(fetched.next, BUSY_REST_MS);
      } catch (error) {
        this.#updater = undefined;
        if (error instanceof FatalError) this.halted = error;
        await backoff.failed(error, signal);
      }
    }
  }
}
