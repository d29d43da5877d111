import { FatalError, pause } from "@statekeel/base";
import { ENTRY_OVERHEAD_BYTES, type Entry } from "@statekeel/log";
import { Edits, type Outcome, type RowCache } from "@statekeel/machine";
import { KIB, type LogRecord, MIB } from "@statekeel/schemas";
import type { WriterContext } from "./context.ts";
import type { WriterLayers } from "./layers.ts";
import type { PendingCommand } from "./pending-command.ts";

/** Larger batches gain little. One command may still exceed it. */
export const BATCH_BYTES = MIB;
/**
 * The log gives out whole batches. So one with a record that readers will fetch by its offset
 * is at most this many times that record's size, or else small.
 */
const NEIGHBOURS_FACTOR = 16;
const SMALL_BATCH_BYTES = 64 * KIB;
/** After this, its commands are better sent again to the next writer than kept waiting. */
const LAST_APPEND_MS = 200;

/** Commands that are decided, and wait together for one append. */
class Batch {
  readonly entries: Entry[] = [];
  readonly edits = new Edits();
  readonly answers: { pending: PendingCommand; outcome: Outcome; writes: boolean }[] = [];
  bytes = 0;
  bytesMax = BATCH_BYTES;

  get empty(): boolean {
    return this.entries.length === 0 && this.answers.length === 0;
  }

  /** For a batch that was sent, and not confirmed. */
  fail(): void {
    for (const { pending, writes } of this.answers)
      pending.finish({ kind: writes ? "maybe_stored" : "not_stored" });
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
  /** Those that are full, and wait their turn. */
  readonly #closed: Batch[] = [];
  #inFlight: Batch | undefined;
  #confirming: Promise<void> | undefined;

  constructor(
    private readonly context: WriterContext,
    private readonly rows: RowCache,
    private readonly layers: WriterLayers,
    /** The offset after the last acknowledged append. */
    public end: number,
    private readonly now: () => number,
    private readonly onFailure: () => void,
  ) {
    this.next = end;
  }

  /** Adds entries to the open batch, or to a new one if it has no room. It folds their records into the rows. */
  add(entries: readonly Entry[], records: readonly LogRecord[]): void {
    const bytes = sizeOf(entries);
    let bytesMax = Math.min(BATCH_BYTES, this.context.partition.appendBytesMax);
    for (const record of records)
      if (this.layers.add(record))
        bytesMax = Math.min(bytesMax, Math.max(SMALL_BATCH_BYTES, NEIGHBOURS_FACTOR * bytes));
    if (this.#open.bytes > 0 && this.#open.bytes + bytes > Math.min(bytesMax, this.#open.bytesMax)) {
      this.#closed.push(this.#open);
      this.#open = new Batch();
    }
    const open = this.#open;
    for (const record of records) open.edits.fold(record, this.rows);
    for (const entry of entries) open.entries.push(entry);
    open.bytes += bytes;
    open.bytesMax = Math.min(open.bytesMax, bytesMax);
    this.next += entries.length;
  }

  /** The command gets this outcome once the open batch has landed. */
  answer(pending: PendingCommand, outcome: Outcome, writes: boolean): undefined {
    this.#open.answers.push({ pending, outcome, writes });
  }

  /** Sends the next batch if it can, and resolves when more may be decided. */
  async send(): Promise<void> {
    this.#appendNext();
    while (this.#closed.length > 0 || this.#open.bytes >= BATCH_BYTES) await this.#confirmation();
    // If the term ended meanwhile, no append will finish these commands, so the caller must.
    if (this.failure) throw this.failure;
  }

  /** Resolves when everything decided so far has its answer. */
  async drain(): Promise<void> {
    do await this.#confirmation();
    while (this.#confirming || !this.#open.empty);
  }

  /** Ends the term, and answers for every command that it has decided. The append in flight gets a moment to land first. */
  async abort(reason: unknown): Promise<void> {
    this.failure ??= reason;
    for (const { answers } of [...this.#closed, this.#open])
      for (const { pending } of answers) pending.finish({ kind: "not_stored" });
    if (this.#confirming)
      await Promise.race([this.#confirming, pause(LAST_APPEND_MS, undefined, this.context.backends.runtime)]);
    this.#inFlight?.fail();
  }

  async #confirmation(): Promise<void> {
    this.#appendNext();
    await this.#confirming;
    if (this.failure) throw this.failure;
  }

  #appendNext(): void {
    if (this.#confirming || this.#open.empty || this.failure) return;
    const batch = this.#closed.shift() ?? this.#open;
    if (batch === this.#open) this.#open = new Batch();
    this.#inFlight = batch;
    const landed = (): void => {
      this.#inFlight = undefined;
      this.#confirming = undefined;
      this.#appendNext();
      for (const { pending, outcome } of batch.answers) pending.finish(outcome);
    };
    this.#confirming = this.#confirm(batch).then(landed, (error) => {
      this.failure ??= error;
      batch.fail();
      this.onFailure();
    });
  }

  async #append({ entries, answers, bytes }: Batch): Promise<number> {
    const observed = this.context.observer.begin(
      answers.map(({ pending }) => pending),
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
      throw new FatalError(
        `The log should end at offset ${from} and ends at ${found}, so it was truncated. Restore it.`,
      );
    this.end += entries.length;
    this.layers.confirm(this.end);
    if (entries.length > 0)
      this.context.projector.onAppend(this.context.partition.id, { from, next: this.end, edits, bytes });
  }
}

export function sizeOf(entries: readonly Entry[]): number {
  return entries.reduce((sum, { value }) => sum + (value?.length ?? 0) + ENTRY_OVERHEAD_BYTES, 0);
}
