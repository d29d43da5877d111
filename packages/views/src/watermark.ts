import { FatalError } from "@statekeel/base";

/** What a view says of itself. It changes in the same step as the rows. */
export interface Watermark {
  store: string;
  /** The next offset to fetch. The view is the fold of the valid records below it. */
  offset: number;
  /**
   * A fold that met gaps left by compaction lacks records whose purge it has not reached yet. It
   * shows no state that ever was, until `offset` reaches this.
   */
  settlesAt: number;
  /** The projector that made the last step. Its cached rows hold only while that is so. */
  updater: string;
}

/** What a step leaves if it stops halfway. */
export const DIRTY = "dirty";

export function formatWatermark({ store, offset, settlesAt, updater }: Watermark): string {
  return `${store} ${offset} ${settlesAt} ${updater}`;
}

/** Null for a view that must be built again. An empty view is at offset 0. */
export function parseWatermark(text: string, store: string): Watermark | null {
  if (text === "") return { store, offset: 0, settlesAt: 0, updater: "" };
  if (text === DIRTY) return null;
  const [viewStore, offset, settlesAt, updater = ""] = text.split(" ");
  if (viewStore !== store) throw new FatalError(`The views belong to store ${viewStore}, not to store ${store}.`);
  return { store, offset: Number(offset), settlesAt: Number(settlesAt), updater };
}

/** How far a reader may rely on a view. */
export function readableOffset(text: string, store: string): number {
  const watermark = parseWatermark(text, store);
  return watermark && watermark.offset >= watermark.settlesAt ? watermark.offset : 0;
}
