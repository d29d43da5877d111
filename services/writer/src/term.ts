import { concatMap } from "@statekeel/base";
import { checkGenesis, EntryMaker, recordAt } from "@statekeel/log";
import {
  CLOCK,
  CLOCK_HISTORY,
  callChainOf,
  decide,
  EPOCH_MAX,
  type Fact,
  FORMAT,
  outcomeOf,
  PARTITION_ROWS,
  rowsToDecide,
  rowsToFold,
  STEADY_CLOCK,
  type StoreTime,
} from "@statekeel/machine";
import { FORMAT_VERSION, type LogRecord } from "@statekeel/schemas";
import { Appender, type Job, sizeOf } from "./appender.ts";
import { findCrossing } from "./clock/crossing.ts";
import { StoreClock } from "./clock/store-clock.ts";
import type { WriterContext } from "./context.ts";
import { KnownRows } from "./known-rows.ts";
import { recall } from "./recall.ts";

/**
 * An unbroken run of appends by one writer, each of which landed where it was expected. That proves
 * that nobody else wrote in between, so the rows it decides from are the partition's true state.
 *
 * Call one method at a time. Once any has thrown, or the appender has a `failure`, the term is over.
 */
export class Term {
  /** The offset of the record that began it. */
  number = -1;
  clock!: StoreClock;
  readonly appender: Appender;
  readonly #epoch: number;
  readonly #rows: KnownRows;
  readonly #maker: EntryMaker;
  /** What the records that are being decided are dated. */
  #time = 0;

  private constructor(
    private readonly context: WriterContext,
    end: number,
    onFailure: () => void,
  ) {
    const { runtime } = context.backends;
    this.#epoch = 1 + (runtime.randomBytes(4).readUInt32BE() % EPOCH_MAX);
    this.#maker = new EntryMaker(runtime);
    // After a failure, the view may never reach what was decided.
    const throwIfEnded = (): void => {
      context.signal.throwIfAborted();
      if (this.appender.failure) throw this.appender.failure;
    };
    this.#rows = new KnownRows(context, throwIfEnded, end);
    this.appender = new Appender(context, this.#rows, end, () => this.clock.reading, onFailure);
  }

  static async begin(context: WriterContext, onFailure: () => void): Promise<Term> {
    const { partition, backends } = context;
    const { identity, runtime, views, roster } = backends;
    await checkGenesis(partition, identity);
    const end = await partition.end();
    const term = new Term(context, end, onFailure);
    const rows = term.#rows;
    await rows.load(PARTITION_ROWS);
    const clocks = { own: runtime.now, shared: views.now, monotonic: runtime.monotonic };
    term.clock = new StoreClock(clocks, rows.get(CLOCK)?.time ?? 0, rows.get(CLOCK_HISTORY) ?? STEADY_CLOCK);
    // This comes before any record that an older build could not read.
    const raise: Fact[] =
      rows.get(FORMAT)?.format === FORMAT_VERSION
        ? []
        : [{ type: "FormatRaised", format: FORMAT_VERSION, release: roster.self.release }];
    // A void record ends the term that meets it, so it is always the last before the next one.
    const afterVoid = !(await recordAt(partition, end - 1));
    await term.#appendOwn([...raise, { type: "Term", afterVoid }, ...(await term.#settleClock())]);
    term.number = end + raise.length;
    return term;
  }

  /** Takes a new number, so that no command which names the old one is decided. */
  async renew(): Promise<void> {
    await this.note({ type: "Term", afterVoid: false });
    this.number = this.appender.next - 1;
  }

  /** Appends a record of the writer's own. */
  async note(fact: Fact): Promise<void> {
    await this.#followClock();
    await this.#appendOwn([fact]);
  }

  /** Appends tombstones. They take offsets, so they too go through the one append in flight. */
  async forget(keys: readonly Buffer[]): Promise<void> {
    await this.appender.drain();
    await this.#rows.load([CLOCK]);
    this.appender.add(
      keys.map((key) => ({ key, value: null })),
      [],
    );
    await this.appender.drain();
  }

  /** Decides the jobs in order. Each is finished once the append after its decision has landed. */
  async stage(jobs: readonly Job[]): Promise<void> {
    const fresh = await this.#withoutLanded(jobs);
    if (this.clock.unsettled) await this.#followClock();
    const wholePartition = this.#rows.load(PARTITION_ROWS);
    if (wholePartition) await wholePartition;
    await this.#loadFor(fresh);
    this.#time = this.clock.now();
    const extended = new Set<string>();
    for (const job of fresh) {
      const { command } = job.submission;
      const chain = callChainOf(command);
      if (chain && extended.has(chain)) await this.#loadFor([job]);
      if (chain) extended.add(chain);
      const waiting = this.#stageOne(job);
      if (waiting) await waiting;
    }
    this.#rows.trim(this.appender.next);
    await this.appender.send();
  }

  async #appendOwn(facts: readonly Fact[]): Promise<void> {
    await this.appender.drain();
    this.#time = this.clock.now();
    const records = this.#stamp(facts, { id: "", token: "" });
    await this.#rows.load([CLOCK, ...concatMap(records, rowsToFold)]);
    this.appender.add(
      records.map((record) => this.#maker.entry(record)),
      records,
    );
    await this.appender.drain();
  }

  /** The record that a jump of the clock calls for, if any. It must be in the next append, and nothing be in flight. */
  async #settleClock(): Promise<Fact[]> {
    const { clock, context } = this;
    const { end } = this.appender;
    const history =
      clock.unsettled &&
      (await clock.settle(end, (time) => findCrossing(context.partition, end, clock.corrections, time)));
    if (history)
      context.backends.logger.info({ partition: context.shard.name, ...history }, "the clock has jumped");
    return history ? [{ type: "ClockSet", ...history }] : [];
  }

  async #followClock(): Promise<void> {
    await this.appender.drain();
    const facts = await this.#settleClock();
    if (facts.length > 0) await this.#appendOwn(facts);
  }

  readonly #readClock = (): StoreTime => this.clock.read();

  /** Returns nothing when it had no need to wait. */
  #stageOne(job: Job): Promise<void> | undefined {
    const { appender } = this;
    const { command } = job.submission;
    const next = { offset: appender.next, epoch: this.#epoch, time: this.#time, readClock: this.#readClock };
    const decision = decide(command, this.#rows, next);
    if (!Array.isArray(decision)) return appender.answer(job, decision, false);

    const records = this.#stamp(decision, job.submission);
    const entries = records.map((record) => this.#maker.entry(record));
    const [bytes, bytesMax] = [sizeOf(entries), this.context.partition.appendBytesMax];
    if (bytes > bytesMax) return appender.answer(job, { kind: "too_large", bytesMax }, false);
    const add = (): undefined => {
      appender.add(entries, records);
      return appender.answer(job, outcomeOf(command, records), true);
    };
    const loading = this.#rows.load(concatMap(records, rowsToFold));
    if (!appender.hasRoomFor(bytes)) return Promise.all([loading, appender.drain()]).then(add);
    return loading ? loading.then(add) : add();
  }

  /** Returns nothing when all that the jobs need is loaded already. */
  #loadFor(jobs: readonly Job[]): Promise<void> | undefined {
    const keys = concatMap(jobs, (job) => rowsToDecide(job.submission.command, this.#rows));
    const again = jobs.some((job) => callChainOf(job.submission.command));
    return this.#rows.load(keys)?.then(() => (again ? this.#loadFor(jobs) : undefined));
  }

  /** Answers the jobs whose earlier attempt is in the log, and returns the others. */
  async #withoutLanded(jobs: readonly Job[]): Promise<readonly Job[]> {
    const resent = jobs.map((job) => job.submission).filter(({ since }) => since !== null);
    if (resent.length === 0) return jobs;
    const landed = await recall(this.context.partition, resent, this.number);
    return jobs.filter((job) => {
      const records = landed.get(job.submission.id);
      if (records) job.finish(outcomeOf(job.submission.command, records));
      return !records;
    });
  }

  #stamp(facts: readonly Fact[], { id, token }: { id: string; token: string }): LogRecord[] {
    return facts.map((fact, index) => {
      const record = fact as LogRecord;
      const kept = fact.head;
      record.head = {
        offset: this.appender.next + index,
        time: kept?.time ?? this.#time,
        token: kept?.token ?? token,
        command: id,
        last: index === facts.length - 1,
        epoch: this.#epoch,
      };
      return record;
    });
  }
}
