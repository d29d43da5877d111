import { crc32 } from "node:zlib";

export const STREAMS = ["envelopes", "tasks", "calls"] as const;
export type Stream = (typeof STREAMS)[number];

/** One partition of one stream: the unit of ordering, of ownership and of a view. */
export interface PartitionId {
  readonly stream: Stream;
  /** Within its stream. */
  readonly number: number;
  /** Such as `envelopes-0`. */
  readonly name: string;
  /** Among the partitions of all streams, in the order of `partitionIdsOf`. */
  readonly index: number;
}

export function partitionIdsOf(partitions: number): PartitionId[] {
  return STREAMS.flatMap((stream, streamIndex) =>
    Array.from({ length: partitions }, (_, number) => ({
      stream,
      number,
      name: `${stream}-${number}`,
      index: streamIndex * partitions + number,
    })),
  );
}

/** What the first record of every partition agrees on. */
export interface Identity {
  readonly store: string;
  readonly partitions: number;
  readonly salt: string;
  readonly secret: string;
}

/** The first two segments of a key, or all of a shorter one. */
export function scopeOf(key: string): string {
  const second = key.indexOf("/", key.indexOf("/") + 1);
  return second < 0 ? key : key.slice(0, second);
}

/** Part of the stored format: another function would look for records in the wrong partition. */
export function partitionOf(identity: Identity, text: string): number {
  return identity.partitions === 1 ? 0 : crc32(text) % identity.partitions;
}
