import { StatekeelError } from "../errors.ts";
import type { Statekeel } from "../statekeel.ts";
import { eventOf, type Version } from "./layout.ts";

const CACHE_GENERATION_SIZE = 10_000;

/**
 * Appends events. Only a put that has won decides an event, and its document holds that event. So
 * anyone may append it, always with the same bytes, and must do so before replacing the document.
 */
export class EventAppender {
  readonly #client: Statekeel;
  /** Saves whose event is known to be stored. Forgetting one costs a read. */
  #recent = new Set<string>();
  #older = new Set<string>();

  constructor(client: Statekeel) {
    this.#client = client;
  }

  mayBeMissing({ tree }: Version): boolean {
    return !!tree.event.due && !this.#recent.has(saveIdOf(tree)) && !this.#older.has(saveIdOf(tree));
  }

  async append(version: Version): Promise<void> {
    const { seq, hash, due } = version.tree.event;
    if (!due) return;
    const event = { ...eventOf(version.row, seq, due), hash, digest_version: 2 };
    await this.#client.events.append({ event });
    this.#remember(version);
  }

  /** Looks first, so that reading a task that is being purged leaves no orphan event. */
  async repair(version: Version): Promise<void> {
    const { task_id } = version.row;
    const { count } = await this.#client.events.verify({ task_id });
    if (count >= version.tree.event.seq) return this.#remember(version);
    if (!(await this.#client.tasks.get({ task_id })).task) return;
    try {
      await this.append(version);
    } catch (error) {
      // A token that only reads leaves the repair to one that writes.
      if (!(error instanceof StatekeelError && error.code === "forbidden")) throw error;
    }
  }

  #remember({ tree }: Version): void {
    if (this.#recent.size >= CACHE_GENERATION_SIZE) [this.#older, this.#recent] = [this.#recent, new Set()];
    this.#recent.add(saveIdOf(tree));
  }
}

const saveIdOf = ({ saves, event }: Version["tree"]): string => `${saves[0]}${event.hash}`;
