import type { Changes } from "@statekeel/machine";
import type { Format, PartitionId } from "@statekeel/schemas";

/** The entries of the index that begin with `prefix`, narrowed by what follows it, in UTF-8 byte order. */
export interface Range {
  prefix: string;
  /** Included. */
  from?: string | undefined;
  /** Excluded. */
  to?: string | undefined;
  reverse?: boolean;
  /** The most entries to return, without their prefix; or `"count"`, for their number alone. */
  limit: number | "count";
}

/** Every answer comes with the watermark that the view had at that moment, because a view can go back in time. */
export interface Watermarked<T> {
  /** See `watermark.ts`. Empty for an empty view. */
  watermark: string;
  values: T[];
}

/** One partition's view: rows by key, and one ordered index. Each call is atomic. */
export interface View {
  get(keys: readonly string[]): Promise<Watermarked<Buffer | null>>;
  scan(ranges: readonly Range[]): Promise<Watermarked<string[] | number>>;
  /** Every row, a few at a time and in no order. Not atomic: a row that changes meanwhile may be missed or repeated. */
  rows(): AsyncIterable<[key: string, value: Buffer][]>;
  /** Applies the changes and sets the watermark to `to`, only if the watermark is `from`. */
  apply(from: string, to: string, changes: Changes): Promise<boolean>;
  /** Empties the view, only if the watermark is `from`. */
  clear(from: string): Promise<void>;

  /** An estimate, or null where there is none. */
  bytes(): Promise<number | null>;
}

/** A view that is built beside the live one. It vanishes by itself if it is abandoned. */
export interface ShadowView extends View {
  /** Atomically takes the live view's place, only if its own watermark is `from`. */
  promote(from: string): Promise<boolean>;
}

/** The views of this build's format. Those of another format have other names. */
export interface Views {
  view(partitionId: PartitionId): View;
  /** An embedded store has none, because it is rebuilt only while stopped. */
  shadow?(partitionId: PartitionId): ShadowView;
  /** A note of the store's format, so that an older build is refused at once. The log has the last word. */
  readFormat(): Promise<Format | null>;
  writeFormat(format: Format): Promise<void>;
  /** Makes the views expire unless this is called again, or with null keeps them for good. */
  setTtl(partitionIds: readonly PartitionId[], ttlMs: number | null): Promise<void>;
  /** Makes the processes of format 1, which cannot step aside by themselves, fail their readiness checks. */
  retireOlder(partitionIds: readonly PartitionId[]): Promise<void>;
  /** Takes the views of older formats off the disks, and says whether there were any. */
  dropOlder(partitionIds: readonly PartitionId[]): Promise<boolean>;
  /** Makes what steps have removed leave the disks too. */
  clean(): Promise<void>;
  /** Of the fullest server, in bytes. `max` is 0 where there is no limit. An embedded store has no server. */
  memory?(): Promise<{ used: number; max: number }>;
  /** The server's clock, in Unix milliseconds: a second opinion on this process's. An embedded store has none. */
  readonly now?: () => number;
  /** Where the views are and how to remove them, for messages. */
  readonly location: string;
  close(): Promise<void>;
}
