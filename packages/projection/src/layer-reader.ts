import { getOrCreate } from "@statekeel/base";
import { type Partition, recordAt } from "@statekeel/log";
import { assemble, type HeldLayer, type LayerPlace, type LoadedLayers, layerOf } from "@statekeel/machine";
import type { LayerCache } from "./layer-cache.ts";

/** Reads the layers of payloads from one partition's log, through the cache. */
export class LayerReader implements LoadedLayers {
  /** By offset, so that readers who want the same layer share one fetch. */
  readonly #fetching = new Map<number, Promise<HeldLayer | undefined>>();

  constructor(
    private readonly partition: Partition,
    private readonly cache: LayerCache,
  ) {}

  peek(place: LayerPlace): Buffer | undefined {
    return place.bytes ?? this.cache.get(place);
  }

  has(place: LayerPlace): boolean {
    return !!place.bytes || this.cache.has(place);
  }

  peekAssembled(place: LayerPlace): Buffer | undefined {
    return this.cache.getAssembled(place);
  }

  /** For a reader that has the record anyway, and knows that it is not purged. */
  remember(offset: number, layer: HeldLayer): Buffer {
    return this.cache.add(this.partition.id, offset, layer);
  }

  /** Undefined if the log does not have it. */
  async read(place: LayerPlace): Promise<Buffer | undefined> {
    const { offset, rowKey, whole } = place;
    const cached = this.peek(place);
    if (cached) return cached;
    const layer = await getOrCreate(this.#fetching, offset, () =>
      recordAt(this.partition, offset)
        .then((record) => (record ? layerOf(record) : undefined))
        .finally(() => this.#fetching.delete(offset)),
    );
    if (layer?.rowKey !== rowKey || (layer.payload.bases.length === 0) !== whole) return undefined;
    return this.peek(place) ?? this.remember(offset, layer);
  }

  /** A version's bytes, with its layers fetched all at once. Undefined if the log lacks one. */
  async assemble(places: readonly LayerPlace[], size: number): Promise<Buffer | undefined> {
    const layers = await Promise.all(places.map((place) => this.read(place)));
    if (layers.includes(undefined)) return undefined;
    const bytes = assemble(layers as Buffer[], size);
    if (layers.length > 1) this.cache.addAssembled(this.partition.id, places.at(-1) as LayerPlace, bytes);
    return bytes;
  }
}
