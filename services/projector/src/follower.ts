import { Backoff, Bell, Refusal } from "@statekeel/base";
import type { Backends } from "@statekeel/cluster";
import type { Partition } from "@statekeel/log";
import { Stepper } from "@statekeel/projection";
import { Source } from "./source.ts";

/** A reader that is not woken by a step looks again after this long. */
const RECHECK_MS = 50;

/** A fetch and a step cost as much as a dozen records, so a busy partition is followed in fewer, larger steps. */
const BUSY_RECORDS = 8;
const BUSY_REST_MS = 4;

/** Keeps one partition's view up with its log, until stopped. */
export class Follower {
  readonly source: Source;
  /** Set while a fault that needs an operator stops the partition. */
  halted: Refusal | undefined;
  readonly #stepped: Bell;
  readonly #stopping = new AbortController();
  #stepper: Stepper | undefined;

  constructor(
    private readonly partition: Partition,
    private readonly backends: Backends,
    private readonly lingerMs: () => number,
  ) {
    this.source = new Source(partition, backends.runtime);
    this.#stepped = new Bell(backends.runtime);
    void this.#run();
  }

  /** Resolves when the view may have moved towards `position`. */
  catchUp(position: number): Promise<void> {
    this.source.hurry(position);
    return this.#stepped.wait(RECHECK_MS);
  }

  /** Whether the view has reached `position`, as far as this follower knows. */
  hasReached(position: number): boolean {
    return (this.#stepper?.applied ?? 0) >= position;
  }

  /** A step in flight may still land, which the stamp's guard makes harmless. */
  stop(): void {
    this.#stopping.abort();
    this.source.hurry(0);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const { identity, views, logger, runtime } = this.backends;
    const { shard } = this.partition;
    const backoff = new Backoff(logger, `project ${shard.name}`, runtime);
    while (!signal.aborted) {
      try {
        this.#stepper ??= await Stepper.open(views.view(shard), identity.store, runtime);
        const chunk = await this.source.next(this.#stepper.position, this.#stepper.settled, this.lingerMs());
        if (signal.aborted) return;
        const current = chunk
          ? await this.#stepper.step(chunk, "end" in chunk && chunk.next < chunk.end)
          : await this.#stepper.isCurrent();
        if (!current) this.#stepper = undefined;
        else if (chunk) this.#stepped.ring();
        this.halted = undefined;
        backoff.succeeded();
        if (chunk && "records" in chunk && chunk.records.length >= BUSY_RECORDS && chunk.next >= chunk.end)
          await this.source.rest(chunk.next, BUSY_REST_MS);
      } catch (error) {
        this.#stepper = undefined;
        if (error instanceof Refusal) this.halted = error;
        await backoff.failed(error, signal);
      }
    }
  }
}
