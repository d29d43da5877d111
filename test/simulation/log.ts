import { Condition } from "@statekeel/base";
import type { Entry, FetchResult, Partition, ReadOptions, StoredEntry } from "@statekeel/log";
import { BATCH_BYTES_MAX, type PartitionId } from "@statekeel/schemas";
import type { Network } from "./network.ts";
import type { Host } from "./scheduler.ts";
import type { World } from "./world.ts";

export interface Append {
  by: string;
  /** As they arrived. */
  entries: StoredEntry[];
  /** Those that compaction has left. */
  kept: StoredEntry[];
  next: number;
}

/** One partition, as its server holds it. */
export class MemoryPartition {
  readonly appends: Append[] = [];
  readonly #grew: Condition;
  #compactionDue = false;

  constructor(
    readonly id: PartitionId,
    private readonly world: World,
  ) {
    this.#grew = new Condition(world.runtimeOf());
  }

  get end(): number {
    return this.appends.at(-1)?.next ?? 0;
  }

  append(sent: readonly Entry[], by: string): number {
    const base = this.end;
    const entries = sent.map(({ key, value }, index) => ({ key, value, offset: base + index }));
    this.appends.push({ by, entries, kept: entries, next: base + entries.length });
    this.world.note?.(this.id.name, `${by} appends ${entries.length} at offset ${base}`);
    if (this.#compactionDue) this.compact(() => true);
    this.#compactionDue = false;
    this.#grew.notifyAll();
    return base;
  }

  /** Often returns less than it could, as a broker may. */
  async read(from: number, { bytes, waitMs }: ReadOptions): Promise<FetchResult> {
    if (from >= this.end && waitMs) await this.#grew.wait(waitMs);
    const entries = [];
    let [next, room] = [from, Math.min(bytes, this.world.random.pick([300, 3000, bytes]))];
    for (const append of this.appends) {
      if (append.next <= from) continue;
      for (const entry of append.kept) {
        if (entry.offset < from) continue;
        entries.push(entry);
        room -= entry.value?.length ?? 1;
      }
      next = append.next;
      if (room <= 0) break;
    }
    return { entries, next, end: this.end };
  }

  /** Drops those entries that have a deletion marker and that `takes` chooses, with their markers. The newest append stays. */
  compact(takes: () => boolean): void {
    const older = this.appends.slice(0, -1);
    const markers = older.flatMap(({ kept }) => kept.filter(({ value }) => !value && takes()));
    const keys = new Set(markers.map(({ key }) => key.toString("hex")));
    if (keys.size === 0) return;
    for (const append of older) append.kept = append.kept.filter(({ key }) => !keys.has(key.toString("hex")));
    this.world.note?.(this.id.name, `compaction drops ${keys.size} records`);
    this.world.count("compactions");
  }

  /** The partition as one process reaches it. */
  portOf(from: Host, network: Network): Partition {
    const call = (what: string, serve, writes = false) =>
      network.call({ from, service: "log", writes, describe: () => `${what} ${this.id.name}` }, serve);
    return {
      id: this.id,
      appendBytesMax: 2 * BATCH_BYTES_MAX,
      cleanAfterMs: 1000,
      append: (entries) => call("append to", () => this.append(entries, from.name), true),
      read: (offset, options) => call("read", () => this.read(offset, options)),
      end: () => call("ask for the end of", () => this.end),
      clean: async () => {
        this.#compactionDue = true;
      },
      bytes: async () => 0,
    };
  }
}
