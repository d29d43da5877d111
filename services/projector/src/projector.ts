import { pause, type Refusal } from "@statekeel/base";
import { Assignments, type Backends } from "@statekeel/cluster";
import type { Edits } from "@statekeel/machine";
import type { Appended, LocalProjector } from "@statekeel/projection";
import type { Shard } from "@statekeel/schemas";
import { Follower } from "./follower.ts";

/** Only readers in this process can cut the wait short, so a cluster's projectors do not linger. */
const LINGER_MS = 30;
const POLL_MS_MAX = 20;

/** Follows the partitions that are assigned to this process: none, if it lacks the role. */
export class Projector implements LocalProjector {
  readonly #assigned: Assignments<Follower>;

  constructor(private readonly backends: Backends) {
    const lingerMs = (): number => (backends.roster.members.length > 1 ? 0 : LINGER_MS);
    this.#assigned = new Assignments(
      backends,
      "projector",
      (partition) => new Follower(partition, backends, lingerMs),
    );
  }

  hand(shard: Shard, appended: Appended | null): void {
    this.#assigned.workers.get(shard.index)?.source.hand(appended);
  }

  editsBetween(shard: Shard, position: number, end: number): Edits[] | undefined {
    return this.#assigned.workers.get(shard.index)?.source.editsBetween(position, end);
  }

  catchUp(shard: Shard, position: number, attempt: number): Promise<void> {
    const follower = this.#assigned.workers.get(shard.index);
    if (attempt === 0 && (!follower || follower.hasReached(position))) return Promise.resolve();
    return follower?.catchUp(position) ?? pause(Math.min(POLL_MS_MAX, attempt), undefined, this.backends.runtime);
  }

  /** The fault that stops one of this process's partitions, if any does. */
  get halted(): Refusal | undefined {
    return [...this.#assigned.workers.values()].find(({ halted }) => halted)?.halted;
  }

  stop(): void {
    void this.#assigned.stop();
  }
}
