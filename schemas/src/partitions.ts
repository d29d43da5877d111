export const STREAMS = ["envelopes", "tasks", "calls"] as const;
export type Stream = (typeof STREAMS)[number];

/** One partition of one stream: the unit of ordering, of ownership and of a view. */
export interface Shard {
  readonly stream: Stream;
  readonly partition: number;
  /** Such as `envelopes-0`. */
  readonly name: string;
  /** Its place in `shardsOf`. */
  readonly index: number;
}

export function shardsOf(partitions: number): Shard[] {
  return STREAMS.flatMap((stream, streamIndex) =>
    Array.from({ length: partitions }, (_, partition) => ({
      stream,
      partition,
      name: `${stream}-${partition}`,
      index: streamIndex * partitions + partition,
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
