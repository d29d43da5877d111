import { concatMap } from "@statekeel/base";
import type { Submission } from "@statekeel/cluster";
import { checkGenesis, EntryEncoder, recordAt } from "@statekeel/log";
import {
  CLOCK,
  CLOCK_HISTORY,
  callChainOf,
  decide,
  EPOCH_MAX,
  FORMAT,
  layersToDecide,
  type NewRecord,
  outcomeOf,
  PARTITION_ROWS,
  rowsToDecide,
  rowsToFold,
  STEADY_CLOCK,
  type StoreTime,
} from "@statekeel/machine";
import { FORMAT_VERSION, type LogRecord, MIB, type PatchWork } from "@statekeel/schemas";
import { Appender, sizeOf } from "./appender.ts";
import { findCrossing } from "./clock/crossing.ts";
import { StoreClock } from "./clock/store-clock.ts";
import type { WriterContext } from "./context.ts";
import { findEarlierAttempts } from "./earlier-attempts.ts";
import { WriterLayers } from "./layers.ts";
import type { PendingCommand } from "./pending-command.ts";
import { WriterRowCache } from "./row-cache.ts";

/** A few milliseconds' worth. */
const TURN_BYTES = 8 * MIB;
const PREFETCHED_COMMANDS_MAX = 32;
/** A batch of small deltas holds their whole versions in memory until it lands. */
const UNCONFIRMED_BYTES_MAX = 32 * MIB;

/**
 * An unbroken run of appends by one writer, each of which landed where it was expected. That proves
 * that nobody else wrote in between, so the rows it decides from are the partition's true state.
 *
 * Call one method at a time. Once any has thrown, or the appender has a `failure`, the term is over.
 */
export class WriterTerm {
  /** The offset of the record that began it. */
  number = -1;
  clock!: StoreClock;
  readonly appender: Appender;
  readonly #epoch: number;
  readonly #rows: WriterRowCache;
  readonly #layers: WriterLayers;
  readonly #encoder: EntryEncoder;
  /** What the records that are being decided are dated. */
  #time = 0;

  private constructor(
    private readonly context: WriterContext,
    end: number,
    onFailure: () => void,
  ) {
    const { runtime } = context.backends;
    this.#epoch = 1 + (runtime.randomBytes(4).readUInt32BE() % EPOCH_MAX);
    this.#encoder = new EntryEncoder(runtime);
    // After a failure, the view may never reach what was decided.
    const throwIfEnded = (): void => {
      context.signal.throwIfAborted();
      if (this.appender.failure) throw this.appender.failure;
    };
    this.#rows = new WriterRowCache(context, throwIfEnded, end);
    this.#layers = new WriterLayers(context, end);
    this.appender = new Appender(context, this.#rows, this.#layers, end, () => this.clock.reading, onFailure);
  }

  static async begin(context: WriterContext, onFailure: () => void): Promise<WriterTerm> {
    const { partition, backends } = context;
    const { identity, runtime, views, membership } = backends;
    await checkGenesis(partition, identity);
    const end = await partition.end();
    const term = new WriterTerm(context, end, onFailure);
    const rows = term.#rows;
    await rows.load(PARTITION_ROWS);
    const clocks = { own: runtime.now, shared: views.now, monotonic: runtime.monotonic };
    term.clock = new StoreClock(clocks, rows.get(CLOCK)?.time ?? 0, rows.get(CLOCK_HISTORY) ?? STEADY_CLOCK);
    // This comes before any record that an older build could not read.
    const raise: NewRecord[] =
      rows.get(FORMAT)?.format === FORMAT_VERSION
        ? []
        : [{ type: "FormatRaised", format: FORMAT_VERSION, release: membership.self.release }];
    // A void record ends the term that meets it, so it is always the last before the next one.
    const afterVoid = !(await recordAt(partition, end - 1));
    await term.#appendOwn([...raise, { type: "Term", afterVoid }, ...(await term.#settleClock())]);
    term.number = end + raise.length;
    return term;
  }

  /** Takes a new number, so that no command which names the old one is decided. */
  async renew(): Promise<void> {
    await this.appendRecord({ type: "Term", afterVoid: false });
    this.number = this.appender.next - 1;
  }

  /** Appends a record of the writer's own. */
  async appendRecord(newRecord: NewRecord): Promise<void> {
    await this.#followClock();
    await this.#appendOwn([newRecord]);
  }

  /** Appends deletion markers. They take offsets, so they too go through the one append in flight. */
  async appendDeletionMarkers(keys: readonly Buffer[]): Promise<void> {
    await this.appender.drain();
    await this.#rows.load([CLOCK]);
    this.appender.add(
      keys.map((key) => ({ key, value: null })),
      [],
    );
    await this.appender.drain();
  }

  /**
   * Decides the commands in order. Each is finished once the append after its decision has landed. Small patches of large
   * values are much work in few bytes, so it may stop early. It returns the commands that it has not reached.
   */
  async decideAll<Pending extends PendingCommand>(commands: readonly Pending[]): Promise<Pending[]> {
    const fresh = await this.#withoutStored(commands);
    if (this.clock.unsettled) await this.#followClock();
    const loading = this.#rows.load(PARTITION_ROWS);
    if (loading) await loading;
    await this.#loadFor(fresh);
    this.#time = this.clock.now();
    const extended = new Set<string>();
    let [workBytes, decided] = [0, 0];
    for (const pending of fresh) {
      if (workBytes > TURN_BYTES) break;
      decided++;
      const { command } = pending.submission;
      const chain = callChainOf(command);
      if (chain && extended.has(chain)) await this.#loadFor([pending]);
      if (chain) extended.add(chain);
      const fetching = this.#layers.load(layersToDecide(command, this.#rows), this.#drain);
      if (fetching) {
        this.#prefetchFor(fresh.slice(decided, decided + PREFETCHED_COMMANDS_MAX));
        await fetching;
      }
      const work = { passed: 0, copied: 0 };
      const waiting = this.#decideOne(pending, work);
      if (waiting) await waiting;
      workBytes += work.passed + work.copied;
      if (this.#layers.unconfirmedBytes > UNCONFIRMED_BYTES_MAX) await this.appender.drain();
    }
    this.#layers.unpin();
    this.#rows.trim(this.appender.next);
    await this.appender.send();
    // Answers and heartbeats must not wait for the next such turn too.
    if (workBytes > TURN_BYTES) await new Promise<void>((resolve) => this.context.backends.runtime.defer(resolve));
    return fresh.slice(decided);
  }

  async #appendOwn(newRecords: readonly NewRecord[]): Promise<void> {
    await this.appender.drain();
    this.#time = this.clock.now();
    const records = this.#withHeaders(newRecords, { id: "", tokenName: "" });
    await this.#rows.load([CLOCK, ...concatMap(records, rowsToFold)]);
    this.appender.add(
      records.map((record) => this.#encoder.entry(record)),
      records,
    );
    await this.appender.drain();
  }

  /** The record that a jump of the clock calls for, if any. It must be in the next append, and nothing be in flight. */
  async #settleClock(): Promise<NewRecord[]> {
    const { clock, context } = this;
    const { end } = this.appender;
    const history =
      clock.unsettled &&
      (await clock.settle(end, (time) => findCrossing(context.partition, end, clock.corrections, time)));
    if (history)
      context.backends.logger.info({ partition: context.partitionId.name, ...history }, "the clock has jumped");
    return history ? [{ type: "ClockSet", ...history }] : [];
  }

  async #followClock(): Promise<void> {
    await this.appender.drain();
    const newRecords = await this.#settleClock();
    if (newRecords.length > 0) await this.#appendOwn(newRecords);
  }

  readonly #drain = (): Promise<void> => this.appender.drain();

  #prefetchFor(commands: readonly PendingCommand[]): void {
    this.#layers.prefetch(concatMap(commands, ({ submission }) => layersToDecide(submission.command, this.#rows)));
  }

  readonly #readClock = (): StoreTime => this.clock.read();

  /** Returns nothing when it had no need to wait. */
  #decideOne(pending: PendingCommand, work: PatchWork): Promise<void> | undefined {
    const { appender } = this;
    const { command } = pending.submission;
    const next = {
      offset: appender.next,
      epoch: this.#epoch,
      time: this.#time,
      readClock: this.#readClock,
      layers: this.#layers,
      work,
    };
    const decision = decide(command, this.#rows, next);
    if (!Array.isArray(decision)) {
      if (decision.kind !== "load") return appender.answer(pending, decision, false);
      return this.#rows.load(decision.keys)?.then(() => this.#decideOne(pending, work));
    }

    const records = this.#withHeaders(decision, pending.submission);
    const entries = records.map((record) => this.#encoder.entry(record));
    const [bytes, bytesMax] = [sizeOf(entries), this.context.partition.appendBytesMax];
    if (bytes > bytesMax) return appender.answer(pending, { kind: "too_large", bytesMax }, false);
    const add = (): undefined => {
      appender.add(entries, records);
      return appender.answer(pending, outcomeOf(command, records), true);
    };
    const loading = this.#rows.load(concatMap(records, rowsToFold));
    return loading ? loading.then(add) : add();
  }

  /** Returns nothing when all that the commands need is loaded already. */
  #loadFor(commands: readonly PendingCommand[]): Promise<void> | undefined {
    const keys = concatMap(commands, (pending) => rowsToDecide(pending.submission.command, this.#rows));
    // A call's chunk is known only once its chain's head is loaded.
    const again = commands.some((pending) => callChainOf(pending.submission.command));
    return this.#rows.load(keys)?.then(() => (again ? this.#loadFor(commands) : undefined));
  }

  /** Answers the commands whose earlier attempt is in the log, and returns the others. */
  async #withoutStored<Pending extends PendingCommand>(commands: readonly Pending[]): Promise<readonly Pending[]> {
    const resent = commands.map((pending) => pending.submission).filter(({ searchFrom }) => searchFrom !== null);
    if (resent.length === 0) return commands;
    const landed = await findEarlierAttempts(this.context.partition, resent, this.number);
    return commands.filter((pending) => {
      const records = landed.get(pending.submission.id);
      if (records) pending.finish(outcomeOf(pending.submission.command, records));
      return !records;
    });
  }

  #withHeaders(
    newRecords: readonly NewRecord[],
    { id, tokenName }: Pick<Submission, "id" | "tokenName">,
  ): LogRecord[] {
    return newRecords.map((newRecord, index) => {
      const record = newRecord as LogRecord;
      const kept = newRecord.header;
      record.header = {
        offset: this.appender.next + index,
        time: kept?.time ?? this.#time,
        token: kept?.token ?? tokenName,
        command: id,
        last: index === newRecords.length - 1,
        epoch: this.#epoch,
      };
      return record;
    });
  }
}
