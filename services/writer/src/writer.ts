import {
  Assignments,
  type Backends,
  type Handshake,
  type Reply,
  type Submission,
  type WriterEndpoint,
} from "@statekeel/cluster";
import type { LocalProjector } from "@statekeel/projection";
import { PartitionWriter } from "./partition-writer.ts";

/** Writes the partitions that are assigned to this process. */
export class Writer implements WriterEndpoint {
  readonly #assigned: Assignments<PartitionWriter>;

  constructor(
    private readonly backends: Backends,
    projector: LocalProjector,
    eraseWithinMs: number,
  ) {
    this.#assigned = new Assignments(
      backends,
      "writer",
      (partition) => new PartitionWriter(partition, backends, projector, eraseWithinMs),
    );
  }

  async handshake(partitionIndex: number, above: number): Promise<Handshake | null> {
    const writer = this.#assigned.workers.get(partitionIndex);
    if (!writer) this.backends.membership.refresh();
    return writer?.handshake(above) ?? null;
  }

  submit(
    partitionIndex: number,
    term: number,
    submissions: Submission[],
    abandoned: (index: number) => boolean,
  ): Promise<Reply> {
    return (
      this.#assigned.workers.get(partitionIndex)?.submit(term, submissions, abandoned) ??
      Promise.resolve({ results: submissions.map(() => ({ kind: "not_stored" })), end: 0 })
    );
  }

  /** Resolves when each partition has its term, and so its clock is checked, or after a moment. */
  async begun(): Promise<void> {
    await Promise.all(Array.from(this.#assigned.workers.values(), (writer) => writer.handshake(-1)));
  }

  /** How far this machine's clock is from the log's, in the partition where that is most. */
  get skewMs(): number | undefined {
    const skews = [...this.#assigned.workers.values()].flatMap(({ skewMs }) => skewMs ?? []);
    return skews.sort((a, b) => Math.abs(b) - Math.abs(a))[0];
  }

  async stop(): Promise<void> {
    await this.#assigned.stop();
  }
}
