import { Backoff, obtain } from "@statekeel/base";
import { type Correction, KIB, type LogRecord, Problem } from "@statekeel/schemas";
import type { Reader } from "../../store/reader.ts";
import type { Store } from "../../store/store.ts";
import { advance, type Position, START } from "./cursor.ts";
import { eventData } from "./event.ts";
import { type Interest, nameOf } from "./interest.ts";

export interface Listener {
  readonly interest: Interest;
  /** Says whether it took the record. If not, it has fallen behind, and reads on from there by itself. */
  offer(partition: number, record: LogRecord, data: () => string | Buffer): boolean;
}

const POLL = { bytes: 512 * KIB, waitMs: 1000, lane: "feed" };

/** Reads the end of one partition's log, once for all of its watchers. It runs only while it has some. */
export class Tail {
  /** Every record below this has been offered. */
  position = START;
  #running = false;
  /** By the length of their interest's start, and then by that start. */
  readonly #listeners = new Map<number, Map<string, Set<Listener>>>();

  constructor(
    private readonly store: Store,
    readonly reader: Reader,
  ) {}

  /** False if the listener is behind. `atEnd` says that it has just seen the log end at `position`. */
  join(listener: Listener, position: Position, atEnd: boolean): boolean {
    if (this.#running ? position.offset < this.position.offset : !atEnd) return false;
    const { start } = listener.interest;
    obtain(
      obtain(this.#listeners, start.length, () => new Map()),
      start,
      () => new Set(),
    ).add(listener);
    if (!this.#running) void this.#run(position);
    return true;
  }

  leave(listener: Listener): void {
    const { start } = listener.interest;
    const byStart = this.#listeners.get(start.length);
    byStart?.get(start)?.delete(listener);
    if (byStart?.get(start)?.size === 0) byStart.delete(start);
    if (byStart?.size === 0) this.#listeners.delete(start.length);
  }

  async #run(position: Position): Promise<void> {
    const backoff = new Backoff(this.store.logger, `feed the watchers of ${this.reader.shard.name}`);
    this.#running = true;
    this.position = position;
    while (this.#listeners.size > 0) {
      try {
        const { records, next } = await this.reader.fetch(this.position.offset, POLL);
        if (records.some((record) => this.#listenersOf(record).size > 0)) {
          const { isPurged, corrections } = await this.reader.judge(records);
          for (const record of records) if (!isPurged(record)) this.#offer(record, corrections);
        }
        this.position = advance(this.position, records, next);
        backoff.succeeded();
      } catch (error) {
        await backoff.failed(error instanceof Problem ? error.detail : error);
      }
    }
    this.#running = false;
  }

  #offer(record: LogRecord, corrections: readonly Correction[]): void {
    const made = new Map<boolean, string | Buffer>();
    for (const listener of this.#listenersOf(record)) {
      const { interest } = listener;
      const make = (): string | Buffer => eventData(this.store, record, corrections, interest);
      const data = record.type === "Purged" ? make : () => obtain(made, interest.payloads, make);
      if (!listener.offer(this.reader.shard.partition, record, data)) this.leave(listener);
    }
  }

  #listenersOf(record: LogRecord): Set<Listener> {
    const found = new Set<Listener>();
    const name = nameOf(record) ?? "";
    for (const [length, byStart] of this.#listeners) {
      const groups = record.type === "Purged" ? byStart.values() : [byStart.get(name.slice(0, length))];
      for (const group of groups)
        for (const listener of group ?? []) if (listener.interest.wants(record)) found.add(listener);
    }
    return found;
  }
}
