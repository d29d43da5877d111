import { type Logger, pause, type Refusal } from "@statekeel/base";
import type { Log } from "@statekeel/log";
import type { Identity, Shard } from "@statekeel/schemas";
import type { Telemetry } from "@statekeel/telemetry";
import type { Roster, Views } from "@statekeel/views";
import type { Edits } from "./edits.ts";
import { Follower } from "./follower.ts";
import type { Appended } from "./source.ts";

/** What every role works on. */
export interface Backends {
  identity: Identity;
  log: Log;
  views: Views;
  roster: Roster;
  logger: Logger;
  telemetry: Telemetry;
}

/** Only readers in this process can cut the wait short, so a cluster's projectors do not linger. */
const LINGER_MS = 30;
const POLL_MS_MAX = 20;

/** Follows the partitions that the roster gives this process: none, if it lacks the role. */
export class Projector {
  readonly #followers = new Map<number, Follower>();
  #stopped = false;

  constructor(private readonly backends: Backends) {
    backends.roster.onChange(() => this.#rebalance());
    this.#rebalance();
  }

  /** Lets a writer in this process spare the projector a fetch. Null says that its term is over. */
  hand(shard: Shard, appended: Appended | null): void {
    this.#followers.get(shard.index)?.source.hand(appended);
  }

  /** Spares a reader the wait for a view that lacks only what a writer in this process has just appended. */
  editsBetween(shard: Shard, position: number, end: number): Edits[] | undefined {
    return this.#followers.get(shard.index)?.source.editsBetween(position, end);
  }

  /** For a reader that found the view short of `position`: resolves when it is worth looking again. */
  catchUp(shard: Shard, position: number, attempt: number): Promise<void> {
    const follower = this.#followers.get(shard.index);
    if (!follower) return attempt === 0 ? Promise.resolve() : pause(Math.min(POLL_MS_MAX, attempt));
    return attempt === 0 && follower.hasReached(position) ? Promise.resolve() : follower.catchUp(position);
  }

  /** The fault that stops one of this process's partitions, if any does. */
  get halted(): Refusal | undefined {
    return [...this.#followers.values()].find(({ halted }) => halted)?.halted;
  }

  stop(): void {
    this.#stopped = true;
    this.#rebalance();
  }

  #rebalance(): void {
    const { identity, log, views, roster, logger } = this.backends;
    const lingerMs = (): number => (roster.members.length > 1 ? 0 : LINGER_MS);
    for (const partition of log.partitions) {
      const { index } = partition.shard;
      const follower = this.#followers.get(index);
      if (this.#stopped || !roster.owns("projector", index)) {
        follower?.stop();
        this.#followers.delete(index);
      } else if (!follower) {
        this.#followers.set(
          index,
          new Follower(partition, views.view(partition.shard), identity.store, lingerMs, logger),
        );
      }
    }
  }
}
