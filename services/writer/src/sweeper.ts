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
import { judgePurged, type RowLoader } from "@statekeel/projection";
import { HOLD_MS } from "@statekeel/schemas";
import { rowsAt, type WriterContext } from "./context.ts";
import type { Term } from "./term.ts";

/** A dead record stays this long, because a resent command may still have to find it. */
const GRACE_MS = HOLD_MS + 1000;
const CHECK_MS_MAX = 60_000;
const TOMBSTONES_PER_APPEND = 500;

/** Runs work between two of the owner's batches. */
export type InTerm = (work: (term: Term) => Promise<void>) => Promise<void>;

/**
 * Takes a partition's dead and void records off the disks. Half of the erase period may pass before
 * the sweep that tombstones them, and the log has the other half to drop them.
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
    const { signal, shard, backends } = this.context;
    const backoff = new Backoff(backends.logger, `erase from ${shard.name}`, backends.runtime);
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
    if (erasure.killedAt >= 0) await this.#noticeVoid(end);
    const sinceSweepMs = this.#sinceSweep.elapsedMs(erasure.sweptTime, this.now());
    if (!erasure.cleaned) {
      if (sinceSweepMs <= partition.cleanAfterMs) return;
      await partition.clean();
      await backends.views.clean();
      // On Kafka this append also rolls the segment of an idle partition, without which nothing is compacted.
      await this.inTerm((term) =>
        term.note({ type: "Swept", upTo: erasure.sweptUpTo, cleaned: true, rules: SWEEP_RULES }),
      );
    } else if (erasure.killedAt >= erasure.sweptUpTo && sinceSweepMs >= this.eraseWithinMs / 2) {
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

  async #sweep({ killedAt, killedTime }: ErasureRow): Promise<void> {
    const { partition, backends, signal } = this.context;
    await pause(Math.max(0, Math.min(GRACE_MS, killedTime + GRACE_MS - this.now())), signal, backends.runtime);
    const end = await partition.end();
    const keys: Buffer[] = [];
    let count = 0;
    const forget = async (atLeast: number): Promise<void> => {
      while (keys.length >= atLeast) {
        const some = keys.splice(0, TOMBSTONES_PER_APPEND);
        await this.inTerm((term) => term.forget(some));
        count += some.length;
      }
    };

    const load: RowLoader = async (rowKeys) =>
      (await rowsAt(this.context, end, rowKeys)).map((bytes, at) => decodeRow(rowKeys[at] as RowKey, bytes));
    for await (const { entries } of entriesBetween(partition, 0, end)) {
      const found = entries
        .filter(({ value }) => value)
        .map((entry) => ({ key: entry.key, record: recordIn(partition, entry) }));
      const { isPurged } = await judgePurged(
        found.flatMap(({ record }) => record ?? []),
        killedAt,
        load,
      );
      for (const { key, record } of found) if (!record || isPurged(record)) keys.push(Buffer.from(key));
      await forget(TOMBSTONES_PER_APPEND);
    }
    await forget(1);
    await this.inTerm((term) =>
      term.note({ type: "Swept", upTo: killedAt + 1, cleaned: false, rules: SWEEP_RULES }),
    );
    backends.logger.info(
      { partition: partition.shard.name, records: count },
      "swept: the log may now drop purged records",
    );
  }
}
