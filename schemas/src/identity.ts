import { hash } from "node:crypto";
import { crc32 } from "node:zlib";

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

/** 132 bits, in base64url. */
export const ID_LENGTH = 22;

/** Names a key, a task or a principal without holding its text. Part of the stored format. */
export function idOf(identity: Pick<Identity, "salt">, text: string): string {
  return shortHash(identity.salt + text);
}

/** Part of the stored format: another function would look for records in the wrong partition. */
export function partitionOf(identity: Identity, text: string): number {
  return identity.partitions === 1 ? 0 : crc32(text) % identity.partitions;
}

/** The first two segments of a key, or all of a shorter one. */
export function scopeOf(key: string): string {
  const second = key.indexOf("/", key.indexOf("/") + 1);
  return second < 0 ? key : key.slice(0, second);
}

/** The third segment of a key, if it has one. */
export function kindOf(key: string): string | undefined {
  const start = scopeOf(key).length + 1;
  const end = key.indexOf("/", start);
  return start > key.length ? undefined : key.slice(start, end < 0 ? undefined : end);
}

/** A short, fixed-length stand-in for text. */
export function shortHash(text: string): string {
  return hash("sha256", text, "base64url").slice(0, ID_LENGTH);
}

/** Whether a key is the prefix, or lies below it. */
export function isUnder(prefix: string, key: string): boolean {
  return (
    key.startsWith(prefix) && (key.length === prefix.length || prefix.endsWith("/") || key[prefix.length] === "/")
  );
}
