import { Backoff, type Logger, pause, slices } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import { decodeRow, ERASURE, type HeldLayer, type LayerPlace, plainOf } from "@statekeel/machine";
import { MIB, type PartitionId } from "@statekeel/schemas";
import { LRUCache } from "lru-cache";
import type { Storage } from "./storage.ts";

const CACHE_BYTES = 96 * MIB;
const [VALUE_OVERHEAD_BYTES, LAYER_OVERHEAD_BYTES] = [700, 200];
/** Enough for the layers of a value's latest version, and for those of a reader who is further back. */
const LAYERS_PER_VALUE_MAX = 48;
const BYTES_PER_VALUE_MAX = 64 * MIB;
/** Less than a sweep waits, so that purged bytes leave memory before they leave the disks. */
const SCRUB_MS = 3000;
const ROWS_PER_QUERY = 500;

/** Node cuts a small buffer from a slab, which would then stay in memory with all of its neighbours. A string is its own. */
type Kept = Buffer | string;
const keep = (bytes: Buffer): Kept => (bytes.length <= Buffer.poolSize / 2 ? bytes.toString("latin1") : bytes);
const restore = (kept: Kept): Buffer => (typeof kept === "string" ? Buffer.from(kept, "latin1") : kept);

interface CachedLayer extends Pick<LayerPlace, "version" | "whole"> {
  kept: Kept;
}

/** What is cached of one key or task. */
interface CachedValue {
  partitionId: PartitionId;
  /** By the offset of their records, the longest unused first. */
  layers: Map<number, CachedLayer>;
  /** The newest version that was assembled. */
  assembled: CachedLayer | undefined;
  /** No purge up to this offset has taken any of it. */
  standsAt: number;
}

const partsOf = ({ layers, assembled }: CachedValue): CachedLayer[] =>
  assembled ? [...layers.values(), assembled] : [...layers.values()];

function weightOfValue({ layers, assembled }: CachedValue): number {
  let bytes = VALUE_OVERHEAD_BYTES + (assembled?.kept.length ?? 0);
  for (const { kept } of layers.values()) bytes += kept.length + LAYER_OVERHEAD_BYTES;
  return bytes;
}

/**
 * The layers of payloads that this process has lately written or read. A valid record never changes, so they cannot go
 * stale. Whoever asks for one has already learnt from a view that it is not purged.
 */
export class LayerCache {
  readonly #values = new LRUCache<LayerPlace["rowKey"], CachedValue>({
    maxSize: CACHE_BYTES,
    sizeCalculation: weightOfValue,
  });
  /** By partition index: the lowest `standsAt` of its values. */
  readonly #standsAt = new Map<number, number>();

  has({ rowKey, offset, whole }: LayerPlace): boolean {
    return this.#values.peek(rowKey)?.layers.get(offset)?.whole === whole;
  }

  get({ rowKey, offset, whole }: LayerPlace): Buffer | undefined {
    const layers = this.#values.get(rowKey)?.layers;
    const layer = layers?.get(offset);
    if (!layers || layer?.whole !== whole) return undefined;
    layers.delete(offset);
    layers.set(offset, layer);
    return restore(layer.kept);
  }

  getAssembled({ rowKey, version }: LayerPlace): Buffer | undefined {
    const assembled = this.#values.get(rowKey)?.assembled;
    return assembled?.version === version ? restore(assembled.kept) : undefined;
  }

  /** The record at `offset` must be valid, and acknowledged. */
  add(partitionId: PartitionId, offset: number, { rowKey, version, payload }: HeldLayer): Buffer {
    const [bytes, whole] = [plainOf(payload), payload.bases.length === 0];
    this.#change(partitionId, rowKey, offset, (value) => {
      const { layers } = value;
      // No later version lies on one from before a whole version.
      if (whole && partsOf(value).every((part) => part.version < version)) {
        layers.clear();
        value.assembled = undefined;
      }
      layers.set(offset, { version, whole, kept: keep(bytes) });
      if (payload.assembled) value.assembled = { version, whole: true, kept: keep(payload.assembled) };
      for (const oldest of layers.keys()) {
        if (layers.size <= LAYERS_PER_VALUE_MAX && weightOfValue(value) <= BYTES_PER_VALUE_MAX) break;
        layers.delete(oldest);
      }
    });
    return bytes;
  }

  addAssembled(partitionId: PartitionId, { rowKey, version, offset }: LayerPlace, bytes: Buffer): void {
    if ((this.#values.peek(rowKey)?.assembled?.version ?? -1) >= version) return;
    this.#change(partitionId, rowKey, offset, (value) => {
      value.assembled = { version, whole: true, kept: keep(bytes) };
    });
  }

  /** Everything that it holds. */
  all(): Buffer[] {
    return [...this.#values.values()].flatMap(partsOf).map(({ kept }) => restore(kept));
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
      const lastPurgeIn = (erasure: Buffer | null | undefined): number =>
        decodeRow(ERASURE, erasure)?.lastPurgeAt ?? -1;
      const lastPurgeAt = lastPurgeIn((await view.get([ERASURE])).values[0]);
      if (lastPurgeAt <= standsAt) continue;
      const own = () => [...this.#values.entries()].filter(([, value]) => value.partitionId.index === index);
      const doubted = own().flatMap(([rowKey, value]) => (value.standsAt < lastPurgeAt ? [rowKey] : []));
      for (const rowKeys of slices(doubted, ROWS_PER_QUERY)) {
        const { values } = await view.get([ERASURE, ...rowKeys]);
        // A view that has gone back meanwhile proves only what it has seen.
        for (const [at, rowKey] of rowKeys.entries())
          this.#dropBelow(rowKey, decodeRow(rowKey, values[at + 1])?.floor, lastPurgeIn(values[0]));
      }
      this.#standsAt.delete(index);
      for (const [, value] of own()) this.#noteStanding(value);
    }
  }

  /** Its weight stays as it was until it next changes, because setting it would count as a use. */
  #dropBelow(rowKey: LayerPlace["rowKey"], floor: number | undefined, standsAt: number): void {
    const value = this.#values.peek(rowKey);
    if (!value || floor === undefined) {
      this.#values.delete(rowKey);
      return;
    }
    for (const [offset, { version }] of value.layers) if (version < floor) value.layers.delete(offset);
    if ((value.assembled?.version ?? floor) < floor) value.assembled = undefined;
    value.standsAt = standsAt;
  }

  #change(
    partitionId: PartitionId,
    rowKey: LayerPlace["rowKey"],
    offset: number,
    change: (value: CachedValue) => void,
  ): void {
    const { layers = new Map(), assembled, standsAt = offset } = this.#values.peek(rowKey) ?? {};
    // A new object, or the cache would not weigh it again.
    const value = { partitionId, layers, assembled, standsAt: Math.min(standsAt, offset) };
    change(value);
    this.#values.set(rowKey, value);
    this.#noteStanding(value);
  }

  #noteStanding({ partitionId: { index }, standsAt }: CachedValue): void {
    this.#standsAt.set(index, Math.min(standsAt, this.#standsAt.get(index) ?? standsAt));
  }
}
