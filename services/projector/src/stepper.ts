import { randomBytes } from "node:crypto";
import type { RecordChunk } from "@statekeel/log";
import { MIB } from "@statekeel/schemas";
import { formatStamp, parseStamp, RowCache, type Stamp, type View } from "@statekeel/views";
import { changesOf, rowsToChange } from "./changes.ts";

const CACHE_GENERATION_BYTES = 8 * MIB;

/**
 * Moves one view forward from the stamp that it found.
 *
 * Invariant: the view is the fold of the valid records below its position. Rows and position move in
 * one step, guarded by the stamp before it, so neither a rival projector nor a Redis that went back in
 * time can make it skip a record or fold one twice. After a failed step, open a new stepper.
 */
export class Stepper {
  readonly #id = randomBytes(6).toString("base64url");
  readonly #rows: RowCache;

  private constructor(
    private readonly view: View,
    private text: string,
    private stamp: Stamp,
    cacheBytes: number,
  ) {
    this.#rows = new RowCache(cacheBytes);
  }

  static async open(view: View, store: string, cacheBytes = CACHE_GENERATION_BYTES): Promise<Stepper> {
    for (;;) {
      const { stamp: text } = await view.get([]);
      const stamp = parseStamp(text, store);
      if (stamp) return new Stepper(view, text, stamp, cacheBytes);
      await view.clear(text);
    }
  }

  get position(): number {
    return this.stamp.position;
  }

  async isCurrent(): Promise<boolean> {
    return (await this.view.get([])).stamp === this.text;
  }

  /** False if the view is no longer the one that this stepper left. */
  async step({ records, next, end, gaps }: RecordChunk): Promise<boolean> {
    this.#rows.rotate();
    const missing = this.#rows.missing(rowsToChange(records));
    if (missing.length > 0) {
      const { stamp, values } = await this.view.get(missing);
      if (stamp !== this.text) return false;
      this.#rows.fill(missing, values);
    }
    // Compaction takes only what a record already in the log has killed, so by `end` nothing is amiss.
    const settlesAt = gaps ? Math.max(end, this.stamp.settlesAt) : this.stamp.settlesAt;
    const stamp = { store: this.stamp.store, position: next, settlesAt, stepper: this.#id };
    const text = formatStamp(stamp);
    if (!(await this.view.step(this.text, text, changesOf(records, this.#rows)))) return false;
    this.stamp = stamp;
    this.text = text;
    return true;
  }
}
