import { concatMap, NODE_RUNTIME, type Runtime } from "@statekeel/base";
import { type FetchedRecords, type Partition, recordsBetween } from "@statekeel/log";
import { CLOCK, Edits, RowCache, rowsToFold } from "@statekeel/machine";
import { MIB } from "@statekeel/schemas";
import { formatWatermark, parseWatermark, type View, type Watermark } from "@statekeel/views";
import type { Appended } from "./view-access.ts";

const CACHE_GENERATION_BYTES = 8 * MIB;
/** Far behind the log, edits are deferred up to these, because the next fetches often change the same rows again. */
const PENDING_BYTES_MAX = 3 * MIB;
const PENDING_FETCHES_MAX = 16;

/**
 * Moves one view forward from the watermark that it found.
 *
 * Invariant: the view is the fold of the valid records below its offset. Rows and offset move in
 * one step, guarded by the watermark before it, so neither a rival projector nor a Redis that went back in
 * time can make it skip a record or fold one twice. After a failed step, open a new updater.
 */
export class ViewUpdater {
  #rows: RowCache | undefined;
  #pending: { edits: Edits; offset: number; settlesAt: number; fetches: number } | undefined;

  private constructor(
    private readonly view: View,
    /** The watermark as the view has it. */
    public watermarkText: string,
    private watermark: Watermark,
    private readonly id: string,
  ) {}

  static async open(view: View, storeId: string, runtime: Runtime = NODE_RUNTIME): Promise<ViewUpdater> {
    for (;;) {
      const { watermark: text } = await view.get([]);
      const watermark = parseWatermark(text, storeId);
      if (watermark) return new ViewUpdater(view, text, watermark, runtime.randomBytes(6).toString("base64url"));
      await view.clear(text);
    }
  }

  /** The next offset to fold. */
  get offset(): number {
    return this.#pending?.offset ?? this.applied;
  }

  /** How far the view itself has come. */
  get applied(): number {
    return this.watermark.offset;
  }

  async isCurrent(): Promise<boolean> {
    return (await this.view.get([])).watermark === this.watermarkText;
  }

  /** Whether the view has every edit so far and shows a state that really was, so that a writer's edits apply to it. */
  get settled(): boolean {
    return !this.#pending && this.watermark.offset >= this.watermark.settlesAt;
  }

  /** False if the view is no longer the one that this updater left. `more` promises that another fetch follows. */
  async advance(fetched: Omit<FetchedRecords, "entries"> | Appended, more = false): Promise<boolean> {
    if ("edits" in fetched) {
      this.#rows = undefined;
      return this.#apply(fetched.edits, fetched.next, this.watermark.settlesAt);
    }
    this.#rows ??= new RowCache(CACHE_GENERATION_BYTES);
    const rows = this.#rows;
    // Rows whose edits are deferred are nowhere else.
    if (!this.#pending) rows.rotate();
    const missing = rows.missing([CLOCK, ...concatMap(fetched.records, rowsToFold)]);
    if (missing.length > 0) {
      const { watermark, values } = await this.view.get(missing);
      if (watermark !== this.watermarkText) return false;
      rows.fill(missing, values);
    }
    const { edits = new Edits(), fetches = 0, settlesAt: before = this.watermark.settlesAt } = this.#pending ?? {};
    for (const record of fetched.records) edits.fold(record, rows);
    edits.tick(rows);
    // Compaction takes only what a record already in the log has purged, so by `end` nothing is amiss.
    const settlesAt = Math.max(fetched.compacted ? fetched.end : 0, before);
    const defers = more && edits.bytes < PENDING_BYTES_MAX && fetches < PENDING_FETCHES_MAX;
    this.#pending = defers ? { edits, offset: fetched.next, settlesAt, fetches: fetches + 1 } : undefined;
    return defers || this.#apply(edits, fetched.next, settlesAt);
  }

  /** For a view that nobody else changes: folds the log up to exactly `offset`, which must end an append. */
  async foldUpTo(partition: Partition, offset: number, onProgress: (offset: number) => void): Promise<void> {
    for await (const fetched of recordsBetween(partition, this.offset, offset)) {
      if (!(await this.advance(fetched, fetched.next < offset)))
        throw new Error(`the new view of ${partition.id.name} was lost while it was being built`);
      onProgress(this.offset);
    }
  }

  async #apply(edits: Edits, offset: number, settlesAt: number): Promise<boolean> {
    const watermark = { store: this.watermark.store, offset, settlesAt, updater: this.id };
    const watermarkText = formatWatermark(watermark);
    if (!(await this.view.apply(this.watermarkText, watermarkText, edits.changes()))) return false;
    this.watermark = watermark;
    this.watermarkText = watermarkText;
    return true;
  }
}
