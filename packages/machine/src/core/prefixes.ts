import type { Identity } from "@statekeel/schemas";
import { shortHash } from "./ids.ts";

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

/** Whether a key is the prefix, or lies below it. */
export function isUnder(prefix: string, key: string): boolean {
  return (
    key.startsWith(prefix) && (key.length === prefix.length || prefix.endsWith("/") || key[prefix.length] === "/")
  );
}

/** The lowest key above all those in a folder. "0" is the character after the slash. */
export const afterFolder = (folder: string): string => `${folder.slice(0, -1)}0`;

const folderOf = (prefix: string): string => (prefix.endsWith("/") ? prefix : `${prefix}/`);

/** The keys that begin with `start`, or with `alone` just the key that is `start`. */
export interface KeyRange {
  start: string;
  alone?: boolean;
}

/** The keys that `isUnder` a prefix. */
export function keyRangesUnder(prefix: string): KeyRange[] {
  const folder = folderOf(prefix);
  return folder === prefix ? [{ start: folder }] : [{ start: folder }, { start: prefix, alone: true }];
}
