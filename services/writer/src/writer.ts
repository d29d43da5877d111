import type { Backends, Projector } from "@statekeel/projector";
import type { Greeting, Reply, Submission, WriterEndpoint } from "./endpoint.ts";
import { Owner } from "./owner.ts";

/** Writes the partitions that the roster gives this process. */
export class Writer implements WriterEndpoint {
  readonly #owners = new Map<number, Owner>();
  #stopped = false;

  constructor(
    private readonly backends: Backends,
    private readonly projector: Projector,
    private readonly eraseWithinMs: number,
  ) {
    backends.roster.onChange(() => void this.#rebalance());
    void this.#rebalance();
  }

  async greet(shard: number, above: number): Promise<Greeting | null> {
    const owner = this.#owners.get(shard);
    if (!owner) this.backends.roster.refresh();
    return owner?.greet(above) ?? null;
  }

  submit(
    shard: number,
    term: number,
    submissions: Submission[],
    abandoned: (index: number) => boolean,
  ): Promise<Reply> {
    return (
      this.#owners.get(shard)?.submit(term, submissions, abandoned) ??
      Promise.resolve({ results: submissions.map(() => ({ kind: "undecided" })), end: 0 })
    );
  }

  /** Resolves when each partition has its term, and so its clock is checked, or after a moment. */
  async begun(): Promise<void> {
    await Promise.all(Array.from(this.#owners.values(), (owner) => owner.greet(-1)));
  }

  /** How far this machine's clock is from the log's, in the partition where that is most. */
  get skewMs(): number | undefined {
    const skews = [...this.#owners.values()].flatMap(({ skewMs }) => skewMs ?? []);
    return skews.sort((a, b) => Math.abs(b) - Math.abs(a))[0];
  }

  stop(): Promise<void> {
    this.#stopped = true;
    return this.#rebalance();
  }

  async #rebalance(): Promise<void> {
    const { log, roster } = this.backends;
    const stopping: Promise<void>[] = [];
    for (const partition of log.partitions) {
      const { shard } = partition;
      const owner = this.#owners.get(shard.index);
      if (this.#stopped || !roster.owns("writer", shard.index)) {
        if (owner) stopping.push(owner.stop());
        this.#owners.delete(shard.index);
      } else if (!owner) {
        this.#owners.set(shard.index, new Owner(partition, this.backends, this.projector, this.eraseWithinMs));
      }
    }
    await Promise.all(stopping);
  }
}
