/** Where each record lives. Stored threads depend on every rule here: see "Layout" in docs/langgraph.md. */
import { hash } from "node:crypto";

// Together these keep every key within the store's 2,048 bytes.
const PREFIX_BYTES_MAX = 512;
const NAME_BYTES_MAX = 256;

export const hex4 = (unit: number): string => unit.toString(16).padStart(4, "0");

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data);

/** Any text as one segment, which no other text shares. */
export function segment(name: string): string {
  const escaped = name.replace(/[%/\p{Cc}\p{Cs}]/gu, (character) => `%${hex4(character.charCodeAt(0))}`);
  return Buffer.byteLength(escaped) > NAME_BYTES_MAX ? `%#${sha256(escaped)}` : escaped || "%";
}

export function checkPrefix(prefix: string): string {
  const root = typeof prefix === "string" ? prefix.replace(/\/$/, "") : "";
  // Only a thread's segment starts with "@", so that no thread holds another saver's prefix.
  if (/(^|\/)(@|\/|$)|\p{Cs}/u.test(root) || Buffer.byteLength(root) > PREFIX_BYTES_MAX) {
    throw new TypeError(
      `The saver's prefix must be text of 1 to ${PREFIX_BYTES_MAX} bytes, such as "langgraph", with no segment that is empty or starts with "@".`,
    );
  }
  return root;
}

export const threadKey = (prefix: string, thread: string): string => `${prefix}/@${segment(thread)}`;

/** A thread and one of its namespaces. */
export interface Address {
  thread: string;
  ns: string;
}

export const headKey = (prefix: string, { thread, ns }: Address): string =>
  `${threadKey(prefix, thread)}/head/${segment(ns)}`;

export const isHeadKey = (prefix: string, key: string): boolean =>
  /^@[^/]+\/head\/[^/]+$/.test(key.slice(prefix.length + 1));

export const pieceKey = (head: string, sha256: string): string => `${head}/${sha256}`;
