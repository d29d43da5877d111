import { KIB, type Payload } from "@statekeel/schemas";
import type { LayerPlace, LoadedLayers, Rebase } from "../core/layer-place.ts";
import { recordSchema } from "../core/table.ts";
import { assemble } from "./delta.ts";

/**
 * A version's layers are a whole version and the deltas that lead from it to this one. Each is the payload of one
 * record. A new version keeps the lowest layers of the one before it, and adds its own.
 */

/** A view holds a whole version up to this size, and a delta's layers up to the other. The rest are read from the log. */
export const INLINE_BYTES_MAX = 16 * KIB;
export const INLINE_DELTA_BYTES_MAX = 1536;

export interface Layer {
  /** Of its version. */
  offset: number;
  /** How many bytes it takes in the log. */
  stored: number;
  /** Null unless the view holds it. */
  bytes: Buffer | null;
}

/** What a row keeps of its latest payload. */
export interface PayloadRef {
  size: number;
  layers: Layer[];
}

export const PAYLOAD_REF = recordSchema({
  size: "long",
  layers: { type: "array", items: recordSchema({ offset: "long", stored: "long", bytes: ["null", "bytes"] }) },
});

export const NO_REBASES: readonly Rebase[] = [];

export const sizeOfPayload = ({ size, bytes }: Payload): number => size || bytes.length;

/** Whether its bytes are the user's JSON as it is. */
export const isPlain = ({ encoding, bases }: Payload): boolean => encoding === "identity" && bases.length === 0;

export const plainPayload = (bytes: Buffer): Payload => ({ encoding: "identity", bytes, size: 0, bases: [] });

/** A whole payload that states its size is meant for the log alone, even if it would not compress. */
export function isInline({ encoding, bases, size, bytes }: Payload): boolean {
  if (bases.length > 0) return encoding === "identity" && size <= INLINE_DELTA_BYTES_MAX;
  return size === 0 && bytes.length <= INLINE_BYTES_MAX;
}

/** The offsets of the layers of the version at `offset`, lowest first. */
export function layerOffsets({ bases }: Payload, offset: number): number[] {
  const offsets = [offset];
  for (const distance of bases) offsets.unshift((offsets[0] as number) - distance);
  return offsets;
}

/** Where the log has dropped a purged base, this lacks the layers below until a `Rebased` record replaces them. */
export function payloadRefOf(payload: Payload, offset: number, before: PayloadRef | null | undefined): PayloadRef {
  const own = { offset, stored: payload.bytes.length, bytes: isInline(payload) ? payload.bytes : null };
  const [distance] = payload.bases;
  if (distance === undefined || !before) return { size: sizeOfPayload(payload), layers: [own] };
  const below = before.layers.filter((layer) => layer.offset <= offset - distance);
  const kept = own.bytes ? below : below.map((layer) => (layer.bytes ? { ...layer, bytes: null } : layer));
  return { size: payload.size, layers: [...kept, own] };
}

/** The same version, with a layer made whole and those below it gone. */
export function rebasedRef(ref: PayloadRef, version: number, payload: Payload): PayloadRef {
  const at = ref.layers.findIndex(({ offset }) => offset === version);
  if (at < 0) return ref;
  const bytes = ref.layers[at]?.bytes && isInline(payload) ? payload.bytes : null;
  return {
    ...ref,
    layers: [{ offset: version, stored: payload.bytes.length, bytes }, ...ref.layers.slice(at + 1)],
  };
}

/** The latest version's bytes, if its row has all of its layers. */
export function inlineBytes({ size, layers }: PayloadRef): Buffer | undefined {
  if (layers.length === 1) return layers[0]?.bytes ?? undefined;
  const held = layers.map(({ bytes }) => bytes);
  return held.includes(null) ? undefined : assemble(held as Buffer[], size);
}

export function weightOfRef(ref: PayloadRef | null): number {
  return ref?.layers.reduce((sum, { bytes }) => sum + 64 + (bytes?.length ?? 0), 0) ?? 0;
}

/** Where to read a version from. Layers below one that was rebased are not needed, and may be gone. */
export function placesOf(
  rowKey: LayerPlace["rowKey"],
  layers: readonly (Pick<Layer, "offset"> & Partial<Layer>)[],
  rebases: readonly Rebase[],
  size?: number,
): LayerPlace[] {
  let places: LayerPlace[] = [];
  for (const { offset: version, bytes } of layers) {
    const rebase = rebases.find((one) => one.version === version);
    if (rebase) places = [];
    places.push({ rowKey, version, offset: rebase?.offset ?? version, whole: places.length === 0, size, bytes });
  }
  return places;
}

/** Undefined unless every layer is at hand. */
export function bytesAt(places: readonly LayerPlace[], loaded: LoadedLayers, size?: number): Buffer | undefined {
  const top = places.at(-1) as LayerPlace;
  const kept = top.whole || top.bytes ? undefined : loaded.peekAssembled(top);
  if (kept) return kept;
  const layers = places.map((place) => place.bytes ?? loaded.peek(place));
  return layers.includes(undefined) ? undefined : assemble(layers as Buffer[], size);
}
