import { Backoff, Bell, type Logger, Refusal } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import type { View } from "@statekeel/views";
import { Source } from "./source.ts";
import { Stepper } from "./stepper.ts";

/** A reader that is not woken by a step looks again after this long. */
const RECHECK_MS = 50;

/** Keeps one partition's view up with its log, until stopped. */
export class Follower {
  readonly source: Source;
  /** Set while a fault that needs an operator stops the partition. */
  halted: Refusal | undefined;
  readonly #stepped = new Bell();
  readonly #stopping = new AbortController();
  #stepper: Stepper | undefined;

  constructor(
    private readonly partition: Partition,
    private readonly view: View,
    private readonly store: string,
    private readonly lingerMs: () => number,
    private readonly logger: Logger,
  ) {
    this.source = new Source(partition);
    void this.#run();
  }

  /** Resolves when the view may have moved towards `position`. */
  catchUp(position: number): Promise<void> {
    this.source.hurry(position);
    return this.#stepped.wait(RECHECK_MS);
  }

  /** Whether the view has reached `position`, as far as this follower knows. */
  hasReached(position: number): boolean {
    return (this.#stepper?.position ?? 0) >= position;
  }

  /** A step in flight may still land, which the stamp's guard makes harmless. */
  stop(): void {
    this.#stopping.abort();
    this.source.hurry(0);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const backoff = new Backoff(this.logger, `project ${this.partition.shard.name}`);
    while (!signal.aborted) {
      try {
        this.#stepper ??= await Stepper.open(this.view, this.store);
        const chunk = await this.source.next(this.#stepper.position, this.#stepper.settled, this.lingerMs());
        if (signal.aborted) return;
        const current = chunk ? await this.#stepper.step(chunk) : await this.#stepper.isCurrent();
        if (!current) this.#stepper = undefined;
        else if (chunk) this.#stepped.ring();
        this.halted = undefined;
        backoff.succeeded();
      } catch (error) {
        this.#stepper = undefined;
        if (error instanceof Refusal) this.halted = error;
        await backoff.failed(error, signal);
      }
    }
  }
}
