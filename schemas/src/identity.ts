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

/** Each folder that holds a key, with its last slash, outermost first. */
export function foldersOf(key: string, depthMax = Number.POSITIVE_INFINITY): string[] {
  const folders: string[] = [];
  for (let end = key.indexOf("/"); end >= 0 && folders.length < depthMax; end = key.indexOf("/", end + 1))
    folders.push(key.slice(0, end + 1));
  return folders;
}

const FOLDER_HASH_BYTES = 8;

/**
 * A salted hash of each folder that holds a key, end to end and outermost first. A key is in a folder if its
 * hashes begin with the folder's own. Part of the stored format.
 */
export function folderHashes({ salt }: Pick<Identity, "salt">, key: string): Buffer {
  const segments = key.split("/").slice(0, -1);
  const hashes = Buffer.alloc(segments.length * FOLDER_HASH_BYTES);
  let outer = salt;
  for (const [depth, segment] of segments.entries()) {
    outer = shortHash(`${outer}/${segment}`);
    hashes.write(outer, depth * FOLDER_HASH_BYTES, FOLDER_HASH_BYTES, "base64url");
  }
  return hashes;
}

/** A salt that tenants may know. The ids in the log cannot be worked out from it. Part of the stored format. */
export function publicSalt({ salt }: Pick<Identity, "salt">): Pick<Identity, "salt"> {
  return { salt: shortHash(`public ${salt}`) };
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
