import { Backoff, getOrCreate } from "@statekeel/base";
import { type Correction, KIB, type LogRecord, Problem } from "@statekeel/schemas";
import type { PartitionReader } from "../../store/partition-reader.ts";
import { isLayered, wholeRecord } from "../../store/payloads.ts";
import type { Store } from "../../store/store.ts";
import { advance, type ResumePoint, START } from "./cursor.ts";
import { eventData } from "./event.ts";
import { nameOf, type WatchFilter } from "./filter.ts";

export interface Listener {
  readonly filter: WatchFilter;
  /** Says whether it took the record. If not, it has fallen behind, and reads on from there by itself. */
  offer(partition: number, record: LogRecord, data: () => string | Buffer): boolean;
}

const POLL = { bytes: 512 * KIB, waitMs: 1000, lane: "feed" };

/** Reads the end of one partition's log, once for all of its watchers. It runs only while it has some. */
export class Tail {
  /** Every record below this has been offered. */
  resumePoint = START;
  #running = false;
  /** By the length of their filter's start, and then by that start. */
  readonly #listeners = new Map<number, Map<string, Set<Listener>>>();

  constructor(
    private readonly store: Store,
    readonly reader: PartitionReader,
  ) {}

  /** False if the listener is behind. `atEnd` says that it has just seen the log end at `resumePoint`. */
  join(listener: Listener, resumePoint: ResumePoint, atEnd: boolean): boolean {
    if (this.#running ? resumePoint.offset < this.resumePoint.offset : !atEnd) return false;
    const { start } = listener.filter;
    getOrCreate(
      getOrCreate(this.#listeners, start.length, () => new Map()),
      start,
      () => new Set(),
    ).add(listener);
    if (!this.#running) void this.#run(resumePoint);
    return true;
  }

  leave(listener: Listener): void {
    const { start } = listener.filter;
    const byStart = this.#listeners.get(start.length);
    byStart?.get(start)?.delete(listener);
    if (byStart?.get(start)?.size === 0) byStart.delete(start);
    if (byStart?.size === 0) this.#listeners.delete(start.length);
  }

  async #run(resumePoint: ResumePoint): Promise<void> {
    const backoff = new Backoff(this.store.logger, `feed the watchers of ${this.reader.partitionId.name}`);
    this.#running = true;
    this.resumePoint = resumePoint;
    while (this.#listeners.size > 0) {
      try {
        const { records, next } = await this.reader.fetch(this.resumePoint.offset, POLL);
        if (records.some((record) => this.#listenersOf(record).size > 0)) {
          const { isPurged, corrections } = await this.reader.purgeTest(records);
          for (const record of records.filter((one) => !isPurged(one))) {
            const shown = this.#isWantedWhole(record) ? await wholeRecord(this.reader, record) : record;
            if (shown) this.#offer(shown, corrections);
            // A listener may join while the next record is made whole.
            this.resumePoint = advance(this.resumePoint, [record], record.header.offset + 1);
          }
        }
        this.resumePoint = advance(this.resumePoint, records, next);
        backoff.succeeded();
      } catch (error) {
        await backoff.failed(error instanceof Problem ? error.detail : error);
      }
    }
    this.#running = false;
  }

  #isWantedWhole(record: LogRecord): boolean {
    return isLayered(record) && [...this.#listenersOf(record)].some(({ filter }) => filter.payloads);
  }

  #offer(record: LogRecord, corrections: readonly Correction[]): void {
    const made = new Map<boolean, string | Buffer>();
    for (const listener of this.#listenersOf(record)) {
      const { filter } = listener;
      const make = (): string | Buffer => eventData(this.store, record, corrections, filter);
      const data = record.type === "Purged" ? make : () => getOrCreate(made, filter.payloads, make);
      if (!listener.offer(this.reader.partitionId.number, record, data)) this.leave(listener);
    }
  }

  #listenersOf(record: LogRecord): Set<Listener> {
    const found = new Set<Listener>();
    const name = nameOf(record) ?? "";
    for (const [length, byStart] of this.#listeners) {
      const groups = record.type === "Purged" ? byStart.values() : [byStart.get(name.slice(0, length))];
      for (const group of groups)
        for (const listener of group ?? []) if (listener.filter.wants(record)) found.add(listener);
    }
    return found;
  }
}
