import { randomInt } from "node:crypto";
import { concatMap, pause, Refusal } from "@statekeel/base";
import {
  checkGenesis,
  ENTRY_OVERHEAD_BYTES,
  type Entry,
  EntryMaker,
  type Partition,
  recordAt,
} from "@statekeel/log";
import { Edits, rowsToFold } from "@statekeel/projector";
import {
  CLOCK,
  CLOCK_HISTORY,
  EPOCH_MAX,
  type Identity,
  type LogRecord,
  MIB,
  STEADY_CLOCK,
} from "@statekeel/schemas";
import type { TraceSpan } from "@statekeel/telemetry";
import type { AppendObserver } from "./appends.ts";
import { findCrossing } from "./clock/crossing.ts";
import { type Clocks, StoreClock } from "./clock/store-clock.ts";
import type { Outcome, StoreTime } from "./commands.ts";
import type { Result, Submission } from "./endpoint.ts";
import { KnownRows, type ViewAccess } from "./known-rows.ts";
import { recall } from "./recall.ts";
import { chainOf, decide, outcomeOf, PARTITION_ROWS, rowsToDecide } from "./rules/decide.ts";
import type { Fact } from "./rules/decision.ts";

/** A target. Reading one old version fetches its whole batch, and larger ones gain little. */
export const BATCH_BYTES = MIB;

/** After this, its commands are better sent again to the next writer than kept waiting. */
const LAST_APPEND_MS = 200;

export interface Job {
  submission: Submission;
  span: TraceSpan | undefined;
  /** Only the first call counts. */
  finish(result: Result): void;
}

/** Commands that are decided, and wait together for one append. */
class Batch {
  readonly entries: Entry[] = [];
  readonly edits = new Edits();
  readonly answers: { job: Job; outcome: Outcome; writes: boolean }[] = [];
  bytes = 0;

  get empty(): boolean {
    return this.entries.length === 0 && this.answers.length === 0;
  }

  /** For a batch that was sent, and not confirmed. */
  fail(): void {
    for (const { job, writes } of this.answers) job.finish({ kind: writes ? "unknown" : "undecided" });
  }
}

/**
 * An unbroken run of appends by one writer, each of which landed where it was expected. That proves
 * that nobody else wrote in between, so the rows it decides from are the partition's true state.
 *
 * One append is in flight. Meanwhile the next batch is decided as if that one had landed: if it does
 * not, the term ends, and those decisions reach nobody. Call one method at a time. Once any has
 * thrown, or `failure` is set, the term is over.
 */
export class Term {
  /** The offset of the record that began it. */
  number = -1;
  failure: unknown;
  clock!: StoreClock;
  readonly #epoch = randomInt(1, EPOCH_MAX);
  readonly #rows: KnownRows;
  readonly #maker = new EntryMaker();
  #open = new Batch();
  /** The offset after the open batch. */
  #next: number;
  #inFlight: Batch | undefined;
  #flying: Promise<void> | undefined;
  /** What the records that are being decided are dated. */
  #time = 0;

  private constructor(
    private readonly partition: Partition,
    private readonly access: ViewAccess,
    private readonly observer: AppendObserver,
    private readonly onFailure: () => void,
    /** The offset after the last acknowledged append. */
    public end: number,
  ) {
    // After a failure, the view may never reach what was decided.
    const throwIfAborted = (): void => {
      access.signal.throwIfAborted();
      if (this.failure) throw this.failure;
    };
    this.#rows = new KnownRows({ ...access, signal: { throwIfAborted } }, end);
    this.#next = end;
  }

  static async begin(
    partition: Partition,
    access: ViewAccess,
    identity: Identity,
    clocks: Clocks,
    observer: AppendObserver,
    onFailure: () => void,
  ): Promise<Term> {
    await checkGenesis(partition, identity);
    const term = new Term(partition, access, observer, onFailure, await partition.end());
    const rows = term.#rows;
    await rows.load(PARTITION_ROWS);
    term.clock = new StoreClock(clocks, rows.get(CLOCK)?.time ?? 0, rows.get(CLOCK_HISTORY) ?? STEADY_CLOCK);
    // A void record ends the term that meets it, so it is always the last before the next one.
    const afterVoid = !(await recordAt(partition, term.end - 1));
    const number = term.#next;
    await term.#appendOwn([{ type: "Term", afterVoid }, ...(await term.#settleClock(number))]);
    term.number = number;
    return term;
  }

  /** Takes a new number, which kills every command that names the old one. */
  async renew(): Promise<void> {
    await this.note({ type: "Term", afterVoid: false });
    this.number = this.#next - 1;
  }

  /** Appends a record of the writer's own. */
  async note(fact: Fact): Promise<void> {
    await this.#followClock();
    await this.#appendOwn([fact]);
  }

  /** Appends tombstones. They take offsets, so they too go through the one append in flight. */
  async forget(keys: readonly Buffer[]): Promise<void> {
    await this.drain();
    await this.#rows.load([CLOCK]);
    this.#add(
      keys.map((key) => ({ key, value: null })),
      [],
    );
    await this.drain();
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
      const chain = chainOf(command);
      if (chain && extended.has(chain)) await this.#loadFor([job]);
      if (chain) extended.add(chain);
      const waiting = this.#stageOne(job);
      if (waiting) await waiting;
    }
    this.#rows.trim(this.#next);
    this.#launch();
    while (this.#open.bytes >= BATCH_BYTES) await this.#landing();
    // If the term ended meanwhile, no append will finish these jobs, so the caller must.
    if (this.failure) throw this.failure;
  }

  /** Resolves when everything decided so far has its answer. */
  async drain(): Promise<void> {
    do await this.#landing();
    while (this.#flying || !this.#open.empty);
  }

  /** Ends the term, and answers for every job that it has decided. The append in flight gets a moment to land first. */
  async abort(reason: unknown): Promise<void> {
    this.failure ??= reason;
    for (const { job } of this.#open.answers) job.finish({ kind: "undecided" });
    if (this.#flying) await Promise.race([this.#flying, pause(LAST_APPEND_MS)]);
    this.#inFlight?.fail();
  }

  async #appendOwn(facts: readonly Fact[]): Promise<void> {
    await this.drain();
    this.#time = this.clock.now();
    const records = this.#stamp(facts, { id: "", token: "" });
    await this.#rows.load([CLOCK, ...concatMap(records, rowsToFold)]);
    this.#add(
      records.map((record) => this.#maker.entry(record)),
      records,
    );
    await this.drain();
  }

  /** The record that a jump of the clock calls for, if any. It must land at `offset`, and nothing be in flight. */
  async #settleClock(offset: number): Promise<Fact[]> {
    const { clock, partition, end } = this;
    const history =
      clock.unsettled &&
      (await clock.settle(offset, (time) => findCrossing(partition, end, clock.corrections, time)));
    return history ? [{ type: "ClockSet", ...history }] : [];
  }

  async #followClock(): Promise<void> {
    await this.drain();
    const facts = await this.#settleClock(this.#next);
    if (facts.length > 0) await this.#appendOwn(facts);
  }

  readonly #readClock = (): StoreTime => this.clock.read();

  /** Returns nothing when it had no need to wait. */
  #stageOne(job: Job): Promise<void> | undefined {
    const next = { offset: this.#next, epoch: this.#epoch, time: this.#time };
    const decision = decide(job.submission.command, this.#rows, next, this.#readClock);
    const answer = (outcome: Outcome, writes: boolean): undefined =>
      void this.#open.answers.push({ job, outcome, writes });
    if (!Array.isArray(decision)) return answer(decision, false);

    const records = this.#stamp(decision, job.submission);
    const entries = records.map((record) => this.#maker.entry(record));
    const [bytes, bytesMax] = [sizeOf(entries), this.partition.appendBytesMax];
    if (bytes > bytesMax) return answer({ kind: "too_large", bytesMax }, false);
    const add = (): undefined => {
      this.#add(entries, records);
      return answer(outcomeOf(records), true);
    };
    const loading = this.#rows.load(concatMap(records, rowsToFold));
    if (this.#open.bytes + bytes > bytesMax) return Promise.all([loading, this.drain()]).then(add);
    return loading ? loading.then(add) : add();
  }

  /** Returns nothing when all that the jobs need is loaded already. */
  #loadFor(jobs: readonly Job[]): Promise<void> | undefined {
    const keys = concatMap(jobs, (job) => rowsToDecide(job.submission.command, this.#rows));
    const again = jobs.some((job) => chainOf(job.submission.command));
    return this.#rows.load(keys)?.then(() => (again ? this.#loadFor(jobs) : undefined));
  }

  /** Answers the jobs whose earlier attempt is in the log, and returns the others. */
  async #withoutLanded(jobs: readonly Job[]): Promise<readonly Job[]> {
    const resent = jobs.map((job) => job.submission).filter(({ since }) => since !== null);
    if (resent.length === 0) return jobs;
    const landed = await recall(this.partition, resent, this.number);
    return jobs.filter((job) => {
      const records = landed.get(job.submission.id);
      if (records) job.finish(outcomeOf(records));
      return !records;
    });
  }

  #stamp(facts: readonly Fact[], { id, token }: { id: string; token: string }): LogRecord[] {
    return facts.map((fact, index) => {
      const record = fact as LogRecord;
      const kept = fact.head;
      record.head = {
        offset: this.#next + index,
        time: kept?.time ?? this.#time,
        token: kept?.token ?? token,
        command: id,
        last: index === facts.length - 1,
        epoch: this.#epoch,
      };
      return record;
    });
  }

  #add(entries: readonly Entry[], records: readonly LogRecord[]): void {
    for (const record of records) this.#open.edits.fold(record, this.#rows);
    for (const entry of entries) this.#open.entries.push(entry);
    this.#open.bytes += sizeOf(entries);
    this.#next += entries.length;
  }

  async #landing(): Promise<void> {
    this.#launch();
    await this.#flying;
    if (this.failure) throw this.failure;
  }

  #launch(): void {
    if (this.#flying || this.#open.empty || this.failure) return;
    const batch = this.#open;
    this.#open = new Batch();
    this.#inFlight = batch;
    const landed = (): void => {
      this.#inFlight = undefined;
      this.#flying = undefined;
      this.#launch();
      for (const { job, outcome } of batch.answers) job.finish(outcome);
    };
    this.#flying = this.#confirm(batch).then(landed, (error) => {
      this.failure ??= error;
      batch.fail();
      this.onFailure();
    });
  }

  async #append({ entries, answers, bytes }: Batch): Promise<number> {
    const observed = this.observer.begin(
      answers.map(({ job }) => job),
      this.end,
      entries.length,
      bytes,
    );
    let offset: number | undefined;
    try {
      offset = await this.partition.append(entries, this.clock.reading);
      return offset;
    } finally {
      observed(offset !== this.end);
    }
  }

  /** A refusal is a read, so even a batch with nothing to append needs proof that its rows are the latest. */
  async #confirm(batch: Batch): Promise<void> {
    const { entries, edits, bytes } = batch;
    const from = this.end;
    if (entries.length > 0) edits.tick(this.#rows);
    const found = await (entries.length > 0 ? this.#append(batch) : this.partition.end());
    if (found > from) throw new Error("another writer has appended to the partition");
    if (found < from)
      throw new Refusal(
        `The log should end at offset ${from} and ends at ${found}, so it was truncated. Restore it.`,
      );
    this.end += entries.length;
    if (entries.length > 0)
      this.access.projector.hand(this.partition.shard, { from, next: this.end, edits, bytes });
  }
}

function sizeOf(entries: readonly Entry[]): number {
  return entries.reduce((sum, { value }) => sum + (value?.length ?? 0) + ENTRY_OVERHEAD_BYTES, 0);
}
