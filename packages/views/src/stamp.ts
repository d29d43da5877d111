import { Refusal } from "@statekeel/base";

/** What a view says of itself. It changes in the same step as the rows. */
export interface Stamp {
  store: string;
  /** The next offset to fetch. The view is the fold of the valid records below it. */
  position: number;
  /**
   * A fold that met gaps left by compaction lacks records whose purge it has not reached yet. It
   * shows no state that ever was, until `position` reaches this.
   */
  settlesAt: number;
  /** The projector that made the last step. Its cached rows hold only while that is so. */
  stepper: string;
}

/** What a step leaves if it stops halfway. */
export const DIRTY = "dirty";

export function formatStamp({ store, position, settlesAt, stepper }: Stamp): string {
  return `${store} ${position} ${settlesAt} ${stepper}`;
}

/** Null for a view that must be built again. An empty view is at position 0. */
export function parseStamp(text: string, store: string): Stamp | null {
  if (text === "") return { store, position: 0, settlesAt: 0, stepper: "" };
  if (text === DIRTY) return null;
  const [owner, position, settlesAt, stepper = ""] = text.split(" ");
  if (owner !== store) throw new Refusal(`The views belong to store ${owner}, not to store ${store}.`);
  return { store, position: Number(position), settlesAt: Number(settlesAt), stepper };
}

/** How far a reader may rely on a view. */
export function reachOf(text: string, store: string): number {
  const stamp = parseStamp(text, store);
  return stamp && stamp.position >= stamp.settlesAt ? stamp.position : 0;
}
