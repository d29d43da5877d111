import { join } from "node:path";
import { Condition, slices } from "@statekeel/base";
import { DiskFile, type FileWrite } from "@statekeel/disk";
import { BATCH_BYTES_MAX, type PartitionId, partitionIdsOf } from "@statekeel/schemas";
import { checkPartitionCount } from "./genesis.ts";
import type { Entry, FetchResult, Log, Partition, ReadOptions, StoredEntry } from "./port.ts";
import { decodeBatches, encodeBatch } from "./record-batch.ts";
import { entriesBetween } from "./records.ts";

/** The file maps (partition index, offset after the batch) to a record batch, and this key to the partition count. */
const PARTITIONS_KEY = Buffer.from([0xff, 0xff]);
const OFFSET_MAX = 2 ** 48 - 1;

function batchKey(partitionId: PartitionId, next: number): Buffer {
  const key = Buffer.allocUnsafe(8);
  key.writeUInt16BE(partitionId.index);
  key.writeUIntBE(Math.min(next, OFFSET_MAX), 2, 6);
  return key;
}

export interface SparsePartition extends Partition {
  /** Stores entries at the rising offsets that they name, for a copy of a log that nothing else writes yet. */
  place(entries: readonly StoredEntry[]): Promise<void>;
}

/** Reading one old version fetches its whole batch. */
const PLACED_PER_BATCH = 128;

class EmbeddedPartition implements SparsePartition {
  readonly appendBytesMax = 2 * BATCH_BYTES_MAX;
  readonly cleanAfterMs = 0;
  readonly #grew = new Condition();
  #end = 0;
  /** Counted when first asked for, and kept up from then on. */
  #bytes: number | undefined;
  #appending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly file: DiskFile,
    readonly id: PartitionId,
  ) {
    const newest = { start: batchKey(id, OFFSET_MAX), end: batchKey(id, 0), reverse: true, limit: 1 };
    for (const key of file.keys(newest)) this.#end = key.readUIntBE(2, 6);
  }

  append(entries: readonly Entry[]): Promise<number> {
    const appended = this.#appending.then(async () => {
      const base = this.#end;
      const batch = encodeBatch(entries, { base });
      await this.file.write([[batchKey(this.id, base + entries.length), batch]]);
      if (this.#bytes !== undefined) this.#bytes += batch.length;
      this.#end += entries.length;
      this.#grew.notifyAll();
      return base;
    });
    this.#appending = appended.catch(() => {});
    return appended;
  }

  async place(entries: readonly StoredEntry[]): Promise<void> {
    const writes = Array.from(slices(entries, PLACED_PER_BATCH), (some): FileWrite => {
      const offsets = some.map(({ offset }) => offset);
      this.#end = (offsets.at(-1) as number) + 1;
      return [
        batchKey(this.id, this.#end),
        encodeBatch(some, { base: offsets[0], sparse: { offsets, next: this.#end } }),
      ];
    });
    await this.file.write(writes);
  }

  async read(from: number, { bytes, waitMs }: ReadOptions): Promise<FetchResult> {
    if (from >= this.#end && waitMs) await this.#grew.wait(waitMs);
    const batches: StoredEntry[][] = [];
    let next = from;
    let room = bytes;
    const range = { start: batchKey(this.id, from + 1), end: batchKey(this.id, this.#end + 1) };
    for (const { value } of from < this.#end ? this.file.entries(range) : []) {
      const batch = decodeBatches(value, from);
      batches.push(batch.entries);
      next = batch.next;
      room -= value.length;
      if (room <= 0) break;
    }
    return { entries: batches.flat(), next, end: this.#end };
  }

  async end(): Promise<number> {
    return this.#end;
  }

  async bytes(): Promise<number> {
    if (this.#bytes !== undefined) return this.#bytes;
    this.#bytes = 0;
    const range = { start: batchKey(this.id, 0), end: batchKey(this.id, this.#end + 1) };
    for (const { value } of this.file.entries(range)) this.#bytes += value.length;
    return this.#bytes;
  }

  async clean(): Promise<void> {
    const end = this.#end;
    const forgotten = new Set<string>();
    for await (const { entries } of entriesBetween(this, 0, end)) {
      for (const { key, value } of entries) if (!value) forgotten.add(key.toString("latin1"));
      await new Promise(setImmediate);
    }
    if (forgotten.size === 0) return;
    await this.file.rewrite((key, batch) => {
      // The newest batch stays, because its key is the partition's end.
      if (key.readUInt16BE() !== this.id.index || key.readUIntBE(2, 6) >= end) return batch;
      const { entries, next } = decodeBatches(batch, 0);
      const kept = entries.filter((entry) => !forgotten.has(entry.key.toString("latin1")));
      if (kept.length === entries.length) return batch;
      const offsets = kept.map(({ offset }) => offset);
      return kept.length > 0 ? encodeBatch(kept, { base: offsets[0], sparse: { offsets, next } }) : null;
    });
    this.#bytes = undefined;
  }
}

/** Opens the log in a folder that this process has locked. */
export async function openEmbeddedLog(
  folder: string,
  askedPartitions?: number,
  draft = false,
): Promise<Omit<Log, "partitions"> & { partitions: SparsePartition[] }> {
  const location = join(folder, "log.mdb");
  const file = new DiskFile(location, draft);
  const stored = file.get(PARTITIONS_KEY);
  const partitions = stored ? Number(stored) : (askedPartitions ?? 1);
  checkPartitionCount(askedPartitions, partitions);
  if (!stored) await file.write([[PARTITIONS_KEY, Buffer.from(String(partitions))]]);
  return {
    location,
    partitions: partitionIdsOf(partitions).map((partitionId) => new EmbeddedPartition(file, partitionId)),
    ping: async () => {},
    close: () => file.close(),
  };
}
