import { concatMap, NODE_RUNTIME, type Runtime } from "@statekeel/base";
import { type Partition, type RecordChunk, recordsBetween } from "@statekeel/log";
import { CLOCK, Edits, RowCache, rowsToFold } from "@statekeel/machine";
import { MIB } from "@statekeel/schemas";
import { formatStamp, parseStamp, type Stamp, type View } from "@statekeel/views";
import type { Appended } from "./view-access.ts";

const CACHE_GENERATION_BYTES = 8 * MIB;
/** Far behind the log, edits are held back up to these, because the next chunks often change the same rows again. */
const HELD_BYTES_MAX = 3 * MIB;
const HELD_CHUNKS_MAX = 16;

/**
 * Moves one view forward from the stamp that it found.
 *
 * Invariant: the view is the fold of the valid records below its position. Rows and position move in
 * one step, guarded by the stamp before it, so neither a rival projector nor a Redis that went back in
 * time can make it skip a record or fold one twice. After a failed step, open a new stepper.
 */
export class Stepper {
  #rows: RowCache | undefined;
  #held: { edits: Edits; position: number; settlesAt: number; chunks: number } | undefined;

  private constructor(
    private readonly view: View,
    /** The stamp as the view has it. */
    public text: string,
    private stamp: Stamp,
    private readonly id: string,
  ) {}

  static async open(view: View, store: string, runtime: Runtime = NODE_RUNTIME): Promise<Stepper> {
    for (;;) {
      const { stamp: text } = await view.get([]);
      const stamp = parseStamp(text, store);
      if (stamp) return new Stepper(view, text, stamp, runtime.randomBytes(6).toString("base64url"));
      await view.clear(text);
    }
  }

  /** The next offset to fold. */
  get position(): number {
    return this.#held?.position ?? this.applied;
  }

  /** How far the view itself has come. */
  get applied(): number {
    return this.stamp.position;
  }

  async isCurrent(): Promise<boolean> {
    return (await this.view.get([])).stamp === this.text;
  }

  /** Whether the view has every edit so far and shows a state that really was, so that a writer's edits apply to it. */
  get settled(): boolean {
    return !this.#held && this.stamp.position >= this.stamp.settlesAt;
  }

  /** False if the view is no longer the one that this stepper left. `more` promises that another chunk follows. */
  async step(chunk: Omit<RecordChunk, "entries"> | Appended, more = false): Promise<boolean> {
    if ("edits" in chunk) {
      this.#rows = undefined;
      return this.#apply(chunk.edits, chunk.next, this.stamp.settlesAt);
    }
    this.#rows ??= new RowCache(CACHE_GENERATION_BYTES);
    const rows = this.#rows;
    // Rows whose edits are held back are nowhere else.
    if (!this.#held) rows.rotate();
    const missing = rows.missing([CLOCK, ...concatMap(chunk.records, rowsToFold)]);
    if (missing.length > 0) {
      const { stamp, values } = await this.view.get(missing);
      if (stamp !== this.text) return false;
      rows.fill(missing, values);
    }
    const { edits = new Edits(), chunks = 0, settlesAt: before = this.stamp.settlesAt } = this.#held ?? {};
    for (const record of chunk.records) edits.fold(record, rows);
    edits.tick(rows);
    // Compaction takes only what a record already in the log has killed, so by `end` nothing is amiss.
    const settlesAt = Math.max(chunk.gaps ? chunk.end : 0, before);
    const holds = more && edits.bytes < HELD_BYTES_MAX && chunks < HELD_CHUNKS_MAX;
    this.#held = holds ? { edits, position: chunk.next, settlesAt, chunks: chunks + 1 } : undefined;
    return holds || this.#apply(edits, chunk.next, settlesAt);
  }

  /** For a view that nobody else changes: folds the log up to exactly `position`, which must end an append. */
  async foldUpTo(partition: Partition, position: number, onProgress: (position: number) => void): Promise<void> {
    for await (const fetched of recordsBetween(partition, this.position, position)) {
      if (!(await this.step(fetched, fetched.next < position)))
        throw new Error(`the new view of ${partition.shard.name} was lost while it was being built`);
      onProgress(this.position);
    }
  }

  async #apply(edits: Edits, position: number, settlesAt: number): Promise<boolean> {
    const stamp = { store: this.stamp.store, position, settlesAt, stepper: this.id };
    const text = formatStamp(stamp);
    if (!(await this.view.step(this.text, text, edits.changes()))) return false;
    this.stamp = stamp;
    this.text = text;
    return true;
  }
}
