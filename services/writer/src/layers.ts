import { handled } from "@statekeel/base";
import {
  type HeldLayer,
  isInline,
  type LayerPlace,
  type LoadedLayers,
  layerOf,
  plainOf,
  sizeOfPayload,
} from "@statekeel/machine";
import { LayerReader } from "@statekeel/projection";
import { type LogRecord, MIB } from "@statekeel/schemas";
import type { WriterContext } from "./context.ts";

/** How much is fetched for the commands of one batch before their turn: well within what the cache keeps. */
const PREFETCHED_BYTES_MAX = 16 * MIB;
const PREFETCHED_LAYERS_MAX = 256;

/** The layers of payloads that a term decides from: those of its appends under way, the cache's, and then the log's. */
export class WriterLayers implements LoadedLayers {
  /** By offset. They reach the cache only once they have landed, because another record may take their offset. */
  readonly #unconfirmed = new Map<number, HeldLayer>();
  /** What the command being decided needs, which the cache may meanwhile have dropped. */
  readonly #pinned = new Map<number, Buffer>();
  readonly #reader: LayerReader;
  /** The size of the versions that are not confirmed. */
  unconfirmedBytes = 0;

  constructor(
    context: WriterContext,
    /** Every append below this has landed. */
    private end: number,
  ) {
    this.#reader = new LayerReader(context.partition, context.backends.layers);
  }

  peek(place: LayerPlace): Buffer | undefined {
    const own = this.#unconfirmed.get(place.offset);
    return own ? plainOf(own.payload) : (this.#pinned.get(place.offset) ?? this.#reader.peek(place));
  }

  peekAssembled(place: LayerPlace): Buffer | undefined {
    return this.#unconfirmed.get(place.offset)?.payload.assembled ?? this.#reader.peekAssembled(place);
  }

  /** Begins to fetch what later commands will need, so that they do not wait one after another. */
  prefetch(places: readonly LayerPlace[]): void {
    let [bytes, count] = [0, 0];
    for (const place of places) {
      bytes += place.whole ? (place.size ?? 0) : 0;
      if (bytes > PREFETCHED_BYTES_MAX || count === PREFETCHED_LAYERS_MAX) return;
      if (place.offset >= this.end || this.#reader.has(place)) continue;
      count++;
      handled(this.#reader.read(place));
    }
  }

  /** Keeps these at hand until the next call. Returns nothing when none had to be fetched. */
  load(places: readonly LayerPlace[], drain: () => Promise<void>): Promise<unknown> | undefined {
    if (this.#pinned.size > 0) this.#pinned.clear();
    if (places.length === 0) return undefined;
    const missing = places.filter((place) => !this.#pin(place, this.peek(place)));
    if (missing.length === 0) return undefined;
    const fetch = (): Promise<unknown> =>
      Promise.all(missing.map(async (place) => this.#pin(place, await this.#reader.read(place))));
    // A row drops its layers when their value outgrows it, and the log may not have them yet.
    return missing.some(({ offset }) => offset >= this.end) ? drain().then(fetch) : fetch();
  }

  #pin({ offset }: LayerPlace, bytes: Buffer | undefined): boolean {
    if (bytes) this.#pinned.set(offset, bytes);
    return !!bytes;
  }

  unpin(): void {
    this.#pinned.clear();
  }

  /** Call it for each record that is decided, before it is folded. Says whether readers will fetch it from the log. */
  add(record: LogRecord): boolean {
    const layer = layerOf(record);
    if (!layer || isInline(layer.payload)) return false;
    this.#unconfirmed.set(record.header.offset, layer);
    this.unconfirmedBytes += sizeOfPayload(layer.payload);
    return true;
  }

  /** Every append below `end` has landed. */
  confirm(end: number): void {
    this.end = end;
    for (const [offset, layer] of this.#unconfirmed) {
      if (offset >= end) return;
      this.#reader.remember(offset, layer);
      this.#unconfirmed.delete(offset);
      this.unconfirmedBytes -= sizeOfPayload(layer.payload);
    }
  }
}
