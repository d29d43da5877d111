import type { PartitionId } from "@statekeel/schemas";

export interface Entry {
  /** Unique to one attempt to append one record. */
  key: Buffer;
  /** Null is a deletion marker, which Kafka calls a tombstone: it asks the log to forget the entry with the same key. */
  value: Buffer | null;
}

export interface StoredEntry extends Entry {
  offset: number;
}

export interface FetchResult {
  /** Whole appends, from the offset asked for. Offsets that the log has forgotten are missing. */
  entries: StoredEntry[];
  /** Where to read on. */
  next: number;
  /** The partition's end when these were read. Not good enough for a barrier: see `end`. */
  end: number;
}

export interface ReadOptions {
  /** A target. The first append comes whole, however large. */
  bytes: number;
  /** How long to wait when there is nothing at `from` yet. */
  waitMs?: number;
  /** Readers that wait must each name one, or one would hold up the other. */
  lane?: string | undefined;
}

/** One partition. It stores whatever it is given; `records.ts` says what counts. */
export interface Partition {
  readonly id: PartitionId;
  /** The most that one append may hold, counting `ENTRY_OVERHEAD_BYTES` for each entry. */
  readonly appendBytesMax: number;
  /**
   * Appends the entries side by side and durably, and returns the first one's offset. It is tried
   * once: after an error the entries may be in the log, or may still arrive there. `timeMs` is the
   * time now, for a caller that knows it better than this process does.
   */
  append(entries: readonly Entry[], timeMs?: number): Promise<number>;
  read(from: number, options: ReadOptions): Promise<FetchResult>;
  /** An offset above every entry that was acknowledged, to anyone, before this call. */
  end(): Promise<number>;
  /** How long after deletion markers `clean` is due. */
  readonly cleanAfterMs: number;
  /** With one more append after it, makes the entries that have deletion markers leave the disks. */
  clean(): Promise<void>;
  /** What one copy of the partition takes on disk. */
  bytes(): Promise<number>;
}

/** Covers an entry's key and framing, and its share of the append's. */
export const ENTRY_OVERHEAD_BYTES = 128;

export interface Log {
  /** In the order of `partitionIdsOf`. */
  readonly partitions: readonly Partition[];
  /** Where the log is, for messages. */
  readonly location: string;
  /** Rejects if this process can reach none of the log's servers. */
  ping(): Promise<void>;
  close(): Promise<void>;
}
