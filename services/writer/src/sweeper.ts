import { Backoff, pause, Stopwatch } from "@statekeel/base";
import { entriesBetween, recordIn } from "@statekeel/log";
import {
  decodeRow,
  ERASURE,
  type ErasureRow,
  NOTHING_TO_ERASE,
  type RowKey,
  SWEEP_RULES,
} from "@statekeel/machine";
import { purgeTestFor, type RowLoader } from "@statekeel/projection";
import { DEADLINE_MS } from "@statekeel/schemas";
import { rowsAt, type WriterContext } from "./context.ts";
import type { WriterTerm } from "./term.ts";

/** A purged record stays this long, because a resent command may still have to find it. */
const GRACE_MS = DEADLINE_MS + 1000;
const CHECK_MS_MAX = 60_000;
const MARKERS_PER_APPEND = 500;

/** Runs work between two of the writer's batches. */
export type InTerm = (work: (term: WriterTerm) => Promise<void>) => Promise<void>;

/**
 * Takes a partition's purged and void records off the disks. Half of the erase period may pass before
 * the sweep that marks them for deletion, and the log has the other half to drop them.
 */
export class Sweeper {
  readonly #sinceSweep: Stopwatch;
  /** The partition's end when its last record was looked at. */
  #seenEnd = 0;

  constructor(
    private readonly context: WriterContext,
    private readonly inTerm: InTerm,
    private readonly now: () => number,
    private readonly eraseWithinMs: number,
  ) {
    this.#sinceSweep = new Stopwatch(context.backends.runtime);
  }

  async run(): Promise<void> {
    const { signal, partitionId, backends } = this.context;
    const backoff = new Backoff(backends.logger, `erase from ${partitionId.name}`, backends.runtime);
    const checkMs = Math.min(CHECK_MS_MAX, this.eraseWithinMs / 10);
    while (!signal.aborted) {
      try {
        await this.#doWhatIsDue();
        backoff.succeeded();
      } catch (error) {
        await backoff.failed(error, signal);
      }
      await pause(checkMs, signal, backends.runtime);
    }
  }

  async #doWhatIsDue(): Promise<void> {
    const { partition, backends } = this.context;
    const end = await partition.end();
    const [bytes] = await rowsAt(this.context, end, [ERASURE]);
    const erasure = decodeRow(ERASURE, bytes) ?? NOTHING_TO_ERASE;
    if (erasure.lastPurgeAt >= 0) await this.#noticeVoid(end);
    const sinceSweepMs = this.#sinceSweep.elapsedMs(erasure.sweptTime, this.now());
    if (!erasure.cleaned) {
      if (sinceSweepMs <= partition.cleanAfterMs) return;
      await partition.clean();
      await backends.views.clean();
      // On Kafka this append also rolls the segment of an idle partition, without which nothing is compacted.
      await this.inTerm((term) =>
        term.appendRecord({ type: "Swept", upTo: erasure.sweptUpTo, cleaned: true, rules: SWEEP_RULES }),
      );
    } else if (erasure.lastPurgeAt >= erasure.sweptUpTo && sinceSweepMs >= this.eraseWithinMs / 2) {
      await this.#sweep(erasure);
    }
  }

  /** An append that was delivered late may hold what is purged. A new term puts it on record, but an idle partition begins none. */
  async #noticeVoid(end: number): Promise<void> {
    if (end === this.#seenEnd) return;
    const [last] = (await this.context.partition.read(end - 1, { bytes: 1 })).entries;
    if (last?.value && !recordIn(this.context.partition, last)) await this.inTerm((term) => term.renew());
    this.#seenEnd = end;
  }

  async #sweep({ lastPurgeAt, lastPurgeTime }: ErasureRow): Promise<void> {
    const { partition, backends, signal } = this.context;
    await pause(Math.max(0, Math.min(GRACE_MS, lastPurgeTime + GRACE_MS - this.now())), signal, backends.runtime);
    const end = await partition.end();
    const keys: Buffer[] = [];
    let count = 0;
    const forget = async (atLeast: number): Promise<void> => {
      while (keys.length >= atLeast) {
        const some = keys.splice(0, MARKERS_PER_APPEND);
        await this.inTerm((term) => term.appendDeletionMarkers(some));
        count += some.length;
      }
    };

    const load: RowLoader = async (rowKeys) =>
      (await rowsAt(this.context, end, rowKeys)).map((bytes, at) => decodeRow(rowKeys[at] as RowKey, bytes));
    for await (const { entries } of entriesBetween(partition, 0, end)) {
      const found = entries
        .filter(({ value }) => value)
        .map((entry) => ({ key: entry.key, record: recordIn(partition, entry) }));
      const { isPurged } = await purgeTestFor(
        found.flatMap(({ record }) => record ?? []),
        lastPurgeAt,
        load,
      );
      for (const { key, record } of found) if (!record || isPurged(record)) keys.push(Buffer.from(key));
      await forget(MARKERS_PER_APPEND);
    }
    await forget(1);
    await this.inTerm((term) =>
      term.appendRecord({ type: "Swept", upTo: lastPurgeAt + 1, cleaned: false, rules: SWEEP_RULES }),
    );
    backends.logger.info(
      { partition: partition.id.name, records: count },
      "swept: the log may now drop purged records",
    );
  }
}
