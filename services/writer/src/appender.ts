import { pause, Refusal } from "@statekeel/base";
import type { Result, Submission } from "@statekeel/cluster";
import { ENTRY_OVERHEAD_BYTES, type Entry } from "@statekeel/log";
import { Edits, type Outcome, type RowCache } from "@statekeel/machine";
import { type LogRecord, MIB } from "@statekeel/schemas";
import type { TraceSpan } from "@statekeel/telemetry";
import type { WriterContext } from "./context.ts";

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
 * Group commit for one term. One append is in flight, and the commands that arrive meanwhile are decided
 * into the next as if that one had landed. If it does not, the term ends, and those decisions reach nobody.
 */
export class Appender {
  /** The offset after the open batch. */
  next: number;
  failure: unknown;
  #open = new Batch();
  #inFlight: Batch | undefined;
  #flying: Promise<void> | undefined;

  constructor(
    private readonly context: WriterContext,
    private readonly rows: RowCache,
    /** The offset after the last acknowledged append. */
    public end: number,
    private readonly now: () => number,
    private readonly onFailure: () => void,
  ) {
    this.next = end;
  }

  hasRoomFor(bytes: number): boolean {
    return this.#open.bytes + bytes <= this.context.partition.appendBytesMax;
  }

  /** Adds entries to the open batch, and folds their records into the rows. */
  add(entries: readonly Entry[], records: readonly LogRecord[]): void {
    for (const record of records) this.#open.edits.fold(record, this.rows);
    for (const entry of entries) this.#open.entries.push(entry);
    this.#open.bytes += sizeOf(entries);
    this.next += entries.length;
  }

  /** The job gets this outcome once the open batch has landed. */
  answer(job: Job, outcome: Outcome, writes: boolean): undefined {
    this.#open.answers.push({ job, outcome, writes });
  }

  /** Sends the open batch if it can, and resolves when more may be decided. */
  async send(): Promise<void> {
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
    if (this.#flying)
      await Promise.race([this.#flying, pause(LAST_APPEND_MS, undefined, this.context.backends.runtime)]);
    this.#inFlight?.fail();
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
    const observed = this.context.observer.begin(
      answers.map(({ job }) => job),
      this.end,
      entries.length,
      bytes,
    );
    let offset: number | undefined;
    try {
      offset = await this.context.partition.append(entries, this.now());
      return offset;
    } finally {
      observed(offset !== this.end);
    }
  }

  /** A refusal is a read, so even a batch with nothing to append needs proof that its rows are the latest. */
  async #confirm(batch: Batch): Promise<void> {
    const { entries, edits, bytes } = batch;
    const from = this.end;
    if (entries.length > 0) edits.tick(this.rows);
    const found = await (entries.length > 0 ? this.#append(batch) : this.context.partition.end());
    if (found > from) throw new Error("another writer has appended to the partition");
    if (found < from)
      throw new Refusal(
        `The log should end at offset ${from} and ends at ${found}, so it was truncated. Restore it.`,
      );
    this.end += entries.length;
    if (entries.length > 0)
      this.context.projector.hand(this.context.partition.shard, { from, next: this.end, edits, bytes });
  }
}

export function sizeOf(entries: readonly Entry[]): number {
  return entries.reduce((sum, { value }) => sum + (value?.length ?? 0) + ENTRY_OVERHEAD_BYTES, 0);
}
