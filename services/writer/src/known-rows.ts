import type { Projector } from "@statekeel/projector";
import { MIB, type RowKey, type Shard } from "@statekeel/schemas";
import { RowCache, reachOf, type View } from "@statekeel/views";

const CACHE_GENERATION_BYTES = 8 * MIB;

export interface ViewAccess {
  shard: Shard;
  view: View;
  store: string;
  projector: Projector;
  /** Ends a wait for the view. */
  signal: Pick<AbortSignal, "throwIfAborted">;
}

/** Reads rows from a view that has reached `position`, waiting for the projector if need be. */
export async function rowsAt(
  access: ViewAccess,
  position: number,
  keys: readonly RowKey[],
): Promise<(Buffer | null)[]> {
  for (let attempt = 0; ; attempt++) {
    access.signal.throwIfAborted();
    const { stamp, values } = await access.view.get(attempt < 2 ? keys : []);
    if (reachOf(stamp, access.store) < position) await access.projector.catchUp(access.shard, position, attempt);
    else if (values.length === keys.length) return values;
    else attempt = 0;
  }
}

/**
 * A writer's rows: a bounded cache in front of the view.
 *
 * Invariant: every row changed at or after `coveredFrom` is in the cache. So a view that has reached
 * that offset is right about any row that is not, however far it lags beyond.
 */
export class KnownRows extends RowCache {
  #coveredFrom: number;
  #generationFrom: number;

  constructor(
    private readonly access: ViewAccess,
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
    return rowsAt(this.access, this.#coveredFrom, missing).then((values) => this.fill(missing, values));
  }

  /** Forgets old rows, if there are too many. Every change so far must be that of a record below `end`. */
  trim(end: number): void {
    if (!this.rotate()) return;
    this.#coveredFrom = this.#generationFrom;
    this.#generationFrom = end;
  }
}
