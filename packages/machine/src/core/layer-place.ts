import type { Payload } from "@statekeel/schemas";
import type { RowKey } from "./table.ts";

/** How rules, records and the writer speak of the layers of a payload. `payloads/layers.ts` explains them. */

/** The version at the offset `version` is stored again, whole, in the record at `offset`. */
export interface Rebase {
  version: number;
  offset: number;
}

/** A layer, and the record that holds it. */
export interface LayerPlace extends Rebase {
  /** The row that says whether it is purged. */
  rowKey: RowKey<{ floor: number }>;
  /** True for the lowest, and false for a delta. */
  whole: boolean;
  /** Of the version that needs it, where that is known. */
  size?: number | undefined;
  bytes?: Buffer | null | undefined;
}

/** The layer that a record holds. */
export interface HeldLayer extends Pick<LayerPlace, "rowKey" | "version"> {
  payload: FreshPayload;
}

/** The layers that a rule may ask for, as far as they are in memory. */
export interface LoadedLayers {
  peek(place: LayerPlace): Buffer | undefined;
  /** All of the version whose top layer this is, if that was kept. */
  peekAssembled(place: LayerPlace): Buffer | undefined;
}

/** A payload that this process has just made still has the bytes that it was made from. */
export interface FreshPayload extends Payload {
  plain?: Buffer;
  /** Of a delta: all of its version. */
  assembled?: Buffer;
}
