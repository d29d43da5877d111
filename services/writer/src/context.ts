import type { Backends } from "@statekeel/cluster";
import type { Partition } from "@statekeel/log";
import type { RowKey } from "@statekeel/machine";
import { queryAtLeast, type ViewAccess } from "@statekeel/projection";
import type { AppendObserver } from "./append-observer.ts";

/** What the parts of one partition's writer share. */
export interface WriterContext extends ViewAccess {
  partition: Partition;
  backends: Backends;
  observer: AppendObserver;
  /** Aborts when the partition is given up. */
  signal: AbortSignal;
}

/** Reads rows from a view that has reached `offset`, waiting for the projector if need be. */
export function rowsAt(
  context: WriterContext,
  offset: number,
  keys: readonly RowKey[],
  throwIfEnded = (): void => context.signal.throwIfAborted(),
): Promise<(Buffer | null)[]> {
  return queryAtLeast(context, offset, keys, (some) => context.view.get(some), throwIfEnded);
}
