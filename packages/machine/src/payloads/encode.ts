import { KIB } from "@statekeel/schemas";
import type { FreshPayload, LayerPlace, LoadedLayers, Rebase } from "../core/layer-place.ts";
import { compress } from "./compression.ts";
import { encodeDelta } from "./delta.ts";
import {
  bytesAt,
  INLINE_BYTES_MAX,
  INLINE_DELTA_BYTES_MAX,
  inlineBytes,
  type Layer,
  type PayloadRef,
  placesOf,
  plainPayload,
} from "./layers.ts";
import { findMatches } from "./matches.ts";

/**
 * Skip deltas. A version is a delta from the one before it, but every 4th from the one 4 before, every 16th from the
 * one 16 before, and so on. So of n versions each has at most 3 log4(n) layers, and a byte is stored about
 * 0.75 log4(n) times. Where that base is older than the last whole version, the whole version is the base.
 */

const RADIX = 4;
/** A smaller value costs less than the record around it. */
const DELTA_BYTES_MIN = 128;
/** Roughly what a layer costs a row, beyond its bytes. */
const LAYER_BYTES = 48;

/** The version that a new one follows. */
export interface Previous {
  rowKey: LayerPlace["rowKey"];
  ref: PayloadRef;
  rebases: readonly Rebase[];
}

export interface NewVersion {
  bytes: Buffer;
  offset: number;
  ordinal: number;
  /** A value that is patched is expected to grow, so a view holds it only while it is small. */
  patched: boolean;
}

/** The layers of the base of the version with this ordinal. */
function baseLayers({ layers }: PayloadRef, ordinal: number): Layer[] {
  let kept = layers.length;
  for (let rest = ordinal; rest % RADIX === 0 && kept > 1; rest /= RADIX) kept -= RADIX - 1;
  return kept === layers.length ? layers : layers.slice(0, Math.max(1, kept));
}

/** The ordinals from `first` up to `last` of the only versions whose base may lie below the first. */
export function ordinalsLeaningBelow(first: number, last: number): number[] {
  const ordinals = new Set<number>();
  for (let step = 1; step <= last; step *= RADIX) ordinals.add(Math.ceil(first / step) * step);
  return [...ordinals].filter((ordinal) => ordinal <= last);
}

/** A value whose last version was no delta is looked at closely only now and then. */
const isLikelyDelta = ({ layers }: PayloadRef, ordinal: number): boolean => layers.length > 1 || ordinal % 16 === 2;

/** `hard` is as for `compress`. */
export function wholePayload(bytes: Buffer, hard = false): FreshPayload {
  if (bytes.length <= (hard ? INLINE_DELTA_BYTES_MAX : INLINE_BYTES_MAX)) return plainPayload(bytes);
  return { ...compress(bytes, hard), size: bytes.length, bases: [], plain: bytes };
}

/** A payload for a new version: a delta if that pays and its base is at hand, else the whole. */
export function payloadFor(
  { bytes, offset, ordinal, patched }: NewVersion,
  previous: Previous | undefined,
  loaded: LoadedLayers,
): FreshPayload {
  if (!previous || bytes.length < DELTA_BYTES_MIN) return wholePayload(bytes, patched);
  const layers = baseLayers(previous.ref, ordinal);
  const small = bytes.length <= INLINE_DELTA_BYTES_MAX;
  const inRow = layers.length === 1 ? layers[0]?.bytes : undefined;
  // A small value must be readable from its row alone.
  const usable = !small || layers.every((layer) => layer.bytes);
  const base = inRow ?? (usable && bytesAt(placesOf(previous.rowKey, layers, previous.rebases), loaded));
  const matches = base && findMatches(base, bytes, patched || isLikelyDelta(previous.ref, ordinal));
  const delta = matches && encodeDelta(bytes, matches);
  if (!delta || delta.length > bytes.length * 0.8) return wholePayload(bytes, patched);
  // Reading a version must not cost much more than its size.
  const cost = layers.reduce((sum, { stored }) => sum + stored + LAYER_BYTES, delta.length);
  if (cost > bytes.length + (small ? KIB : bytes.length)) return wholePayload(bytes, true);

  const bases = layers.map((layer, at) => (layers[at + 1]?.offset ?? offset) - layer.offset).reverse();
  const stored = small ? ({ encoding: "identity", bytes: delta } as const) : compress(delta, true);
  return { ...stored, size: bytes.length, bases, plain: delta, assembled: bytes };
}

export const placesOfPrevious = ({ rowKey, ref, rebases }: Previous): LayerPlace[] =>
  placesOf(rowKey, ref.layers, rebases, ref.size);

/** The previous version's bytes, if its layers are at hand. */
export function bytesOfPrevious(previous: Previous, loaded: LoadedLayers): Buffer | undefined {
  return inlineBytes(previous.ref) ?? bytesAt(placesOfPrevious(previous), loaded, previous.ref.size);
}

/** Whether a put should wait for the log to give it a base. */
export function isWorthLoading(ref: PayloadRef, newSize: number, ordinal: number): boolean {
  return newSize > INLINE_DELTA_BYTES_MAX && ref.size <= 2 * newSize && isLikelyDelta(ref, ordinal);
}
