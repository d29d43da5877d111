import { RowCache, type RowKey } from "@statekeel/machine";
import { MIB } from "@statekeel/schemas";
import { rowsAt, type WriterContext } from "./context.ts";

const CACHE_GENERATION_BYTES = 8 * MIB;

/**
 * A writer's rows: a bounded cache in front of the view.
 *
 * Invariant: every row changed at or after `coveredFrom` is in the cache. So a view that has reached
 * that offset is right about any row that is not, however far it lags beyond.
 */
export class WriterRowCache extends RowCache {
  #coveredFrom: number;
  #generationFrom: number;

  constructor(
    private readonly context: WriterContext,
    private readonly throwIfEnded: () => void,
    end: number,
  ) {
    super(CACHE_GENERATION_BYTES);
    this.#coveredFrom = end;
    this.#generationFrom = end;
  }

  /** Returns nothing when all are loaded already. */
  load(keys: readonly RowKey[]): Promise<void> | undefined {
    const missing = this.missing(keys);
    if (missing.length === 0) return undefined;
    return rowsAt(this.context, this.#coveredFrom, missing, this.throwIfEnded).then((values) =>
      this.fill(missing, values),
    );
  }

  /** Forgets old rows, if there are too many. Every change so far must be that of a record below `end`. */
  trim(end: number): void {
    if (!this.rotate()) return;
    this.#coveredFrom = this.#generationFrom;
    this.#generationFrom = end;
  }
}
