import { Backoff, type Logger, pause, slices } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import { decodeRow, ERASURE, type HeldLayer, type LayerPlace, plainOf, type RowKey } from "@statekeel/machine";
import { MIB, type PartitionId } from "@statekeel/schemas";
import { LRUCache } from "lru-cache";
import type { Storage } from "./storage.ts";

const CACHE_BYTES = 96 * MIB;
const LAYER_OVERHEAD_BYTES = 300;
/** Less than a sweep waits, so that purged bytes leave memory before they leave the disks. */
const SCRUB_MS = 3000;
const ROWS_PER_QUERY = 500;

export interface CachedLayer extends LayerPlace {
  key: string;
  partitionId: PartitionId;
  bytes: Buffer;
  /** No purge up to this offset has taken it. */
  standsAt: number;
}

const keyOf = ({ index }: PartitionId, name: number | RowKey): string => `${index} ${name}`;

/**
 * The layers of payloads that this process has lately written or read, and the newest whole version of each. A valid record never changes, so they cannot go
 * stale. Whoever asks for one has already learnt from a view that it is not purged.
 */
export class LayerCache {
  readonly #layers = new LRUCache<string, CachedLayer>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }) => bytes.length + LAYER_OVERHEAD_BYTES,
  });
  /** By partition index: the lowest `standsAt` of its layers. */
  readonly #standsAt = new Map<number, number>();

  get(partitionId: PartitionId, { offset, whole }: LayerPlace): Buffer | undefined {
    const layer = this.#layers.get(keyOf(partitionId, offset));
    return layer?.whole === whole ? layer.bytes : undefined;
  }

  getAssembled(partitionId: PartitionId, { rowKey, version }: LayerPlace): Buffer | undefined {
    const newest = this.#layers.get(keyOf(partitionId, rowKey));
    return newest?.version === version ? newest.bytes : undefined;
  }

  /** The record at `offset` must be valid, and acknowledged. */
  add(partitionId: PartitionId, offset: number, { rowKey, version, payload }: HeldLayer): Buffer {
    const bytes = plainOf(payload);
    const place = { rowKey, version, offset, whole: payload.bases.length === 0 };
    this.#set(keyOf(partitionId, offset), partitionId, place, bytes);
    if (payload.assembled) this.addAssembled(partitionId, place, payload.assembled);
    return bytes;
  }

  addAssembled(partitionId: PartitionId, top: LayerPlace, bytes: Buffer): void {
    const key = keyOf(partitionId, top.rowKey);
    if ((this.#layers.peek(key)?.version ?? -1) < top.version) this.#set(key, partitionId, top, bytes);
  }

  all(): CachedLayer[] {
    return [...this.#layers.values()];
  }

  /** Drops what has been purged, again and again until `signal` aborts. Any process may have made the purge. */
  async scrubUntil(storage: Storage, logger: Logger, signal: AbortSignal): Promise<void> {
    const backoff = new Backoff(logger, "drop purged values from memory");
    while (!signal.aborted) {
      await pause(SCRUB_MS, signal);
      await backoff.persist(() => this.scrub(storage), signal).catch(() => {});
    }
  }

  async scrub({ log, views }: Storage): Promise<void> {
    for (const [index, standsAt] of [...this.#standsAt]) {
      const { id: partitionId } = log.partitions[index] as Partition;
      const view = views.view(partitionId);
      const lastPurgeAt = decodeRow(ERASURE, (await view.get([ERASURE])).values[0])?.lastPurgeAt ?? -1;
      if (lastPurgeAt <= standsAt) continue;
      const own = (): CachedLayer[] => this.all().filter((layer) => layer.partitionId.index === index);
      for (const some of slices(
        own().filter((layer) => layer.standsAt < lastPurgeAt),
        ROWS_PER_QUERY,
      )) {
        const { values } = await view.get([ERASURE, ...some.map(({ rowKey }) => rowKey)]);
        // A view that has gone back meanwhile proves only what it has seen.
        const seenTo = decodeRow(ERASURE, values[0])?.lastPurgeAt ?? -1;
        for (const [at, layer] of some.entries()) {
          const floor = decodeRow(layer.rowKey, values[at + 1])?.floor ?? Number.POSITIVE_INFINITY;
          if (layer.version < floor) this.#layers.delete(layer.key);
          else layer.standsAt = seenTo;
        }
      }
      this.#standsAt.delete(index);
      for (const layer of own()) this.#noteStanding(partitionId, layer.standsAt);
    }
  }

  #set(key: string, partitionId: PartitionId, { rowKey, version, offset, whole }: LayerPlace, bytes: Buffer): void {
    this.#layers.set(key, { key, partitionId, rowKey, version, offset, whole, bytes, standsAt: offset });
    this.#noteStanding(partitionId, offset);
  }

  #noteStanding({ index }: PartitionId, standsAt: number): void {
    this.#standsAt.set(index, Math.min(standsAt, this.#standsAt.get(index) ?? standsAt));
  }
}
