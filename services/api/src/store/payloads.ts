import {
  bytesAt,
  type HeldLayer,
  inlineBytes,
  isPlain,
  type LayerPlace,
  layerOf,
  layerOffsets,
  NO_REBASES,
  type Previous,
  placesOf,
  placesOfPrevious,
  type Rebase,
  withPlainPayload,
} from "@statekeel/machine";
import { type LogRecord, Problem } from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import { NEVER_LOCKED } from "./import-lock.ts";
import type { PartitionReader } from "./partition-reader.ts";

/** Makes the payloads of records whole again. */

/** How many payloads a list fetches from the log at once. */
export const FETCHED_AT_ONCE = 16;

export const lostPayload = (): Problem =>
  new Problem("unavailable", "The log has lost a version that nobody purged.");

/** A row's latest payload, counted as a part of the caller's answer. Undefined if the log lacks a layer. */
export function latestPayload(
  reader: PartitionReader,
  latest: Previous,
  caller: Caller,
): Buffer | Promise<Buffer | undefined> {
  const { size } = latest.ref;
  return (
    inlineBytes(latest.ref) ??
    caller.memory.build(size, () => reader.assemble(placesOfPrevious(latest), size, caller))
  );
}

function placesOfLayer({ rowKey, version, payload }: HeldLayer, rebases: readonly Rebase[]): LayerPlace[] {
  return placesOf(
    rowKey,
    layerOffsets(payload, version).map((offset) => ({ offset })),
    rebases,
  );
}

/** The payload of a version that is not purged, by a row that has these `rebases`. Undefined if the log lacks a layer. */
export async function payloadOfVersion(
  reader: PartitionReader,
  layer: HeldLayer,
  rebases: readonly Rebase[],
  caller: Caller,
): Promise<Buffer | undefined> {
  const { payload, version } = layer;
  if (isPlain(payload)) return payload.bytes;
  reader.layers.remember(version, layer);
  return reader.assemble(placesOfLayer(layer, rebases), payload.size, caller);
}

/** Whether a record has to go through `wholeRecord` before it is shown. */
export function isLayered(record: LogRecord): boolean {
  const layer = layerOf(record);
  return !!layer && !isPlain(layer.payload);
}

/** For a reader that follows the log: a copy of a version with its payload whole. Undefined if it has been purged. */
export async function wholeRecord(reader: PartitionReader, record: LogRecord): Promise<LogRecord | undefined> {
  const layer = layerOf(record) as HeldLayer;
  const { rowKey, version, payload } = layer;
  reader.layers.remember(version, layer);
  let bytes = bytesAt(placesOfLayer(layer, NO_REBASES), reader.layers, payload.size);
  // A layer can be missing only if a purge has raised the floor since the row was read.
  for (let failedFloor = -1; !bytes; ) {
    const caller = reader.ownCaller();
    const row = await reader.row<{ floor: number; rebases?: readonly Rebase[] }>(rowKey, caller, NEVER_LOCKED);
    if (!row || version < row.floor) return undefined;
    if (row.floor === failedFloor) throw lostPayload();
    bytes = await payloadOfVersion(reader, layer, row.rebases ?? NO_REBASES, caller);
    failedFloor = row.floor;
  }
  return withPlainPayload(record, bytes);
}
