import { type FatalError, pause } from "@statekeel/base";
import { Assignments, type Backends } from "@statekeel/cluster";
import type { Edits } from "@statekeel/machine";
import type { Appended, LocalProjector } from "@statekeel/projection";
import type { PartitionId } from "@statekeel/schemas";
import { PartitionProjector } from "./partition-projector.ts";

/** Only readers in this process can cut the wait short, so a cluster's projectors do not linger. */
const LINGER_MS = 30;
const POLL_MS_MAX = 20;

/** Follows the partitions that are assigned to this process: none, if it lacks the role. */
export class Projector implements LocalProjector {
  readonly #assigned: Assignments<PartitionProjector>;

  constructor(private readonly backends: Backends) {
    const lingerMs = (): number => (backends.membership.members.length > 1 ? 0 : LINGER_MS);
    this.#assigned = new Assignments(
      backends,
      "projector",
      (partition) => new PartitionProjector(partition, backends, lingerMs),
    );
  }

  onAppend(partitionId: PartitionId, appended: Appended | null): void {
    this.#assigned.workers.get(partitionId.index)?.source.onAppend(appended);
  }

  editsBetween(partitionId: PartitionId, offset: number, end: number): Edits[] | undefined {
    return this.#assigned.workers.get(partitionId.index)?.source.editsBetween(offset, end);
  }

  catchUp(partitionId: PartitionId, offset: number, attempt: number): Promise<void> {
    const worker = this.#assigned.workers.get(partitionId.index);
    if (attempt === 0 && (!worker || worker.hasReached(offset))) return Promise.resolve();
    return worker?.catchUp(offset) ?? pause(Math.min(POLL_MS_MAX, attempt), undefined, this.backends.runtime);
  }

  /** The fault that stops one of this process's partitions, if any does. */
  get halted(): FatalError | undefined {
    return [...this.#assigned.workers.values()].find(({ halted }) => halted)?.halted;
  }

  stop(): void {
    void this.#assigned.stop();
  }
}
