import { hash } from "node:crypto";

/** A prefix and three names of this size fit in the store's 2,048 bytes. */
const NAME_BYTES = 500;

export function checkPrefix(prefix: string): string {
  if (typeof prefix === "string" && prefix && prefix.isWellFormed() && Buffer.byteLength(prefix) <= NAME_BYTES)
    return prefix;
  throw new TypeError(`"prefix" must be 1 to ${NAME_BYTES} bytes of Unicode. Leave it out to use "a2a".`);
}

function escapeUnit(unit: string): string {
  const hex = unit.charCodeAt(0).toString(16).toUpperCase();
  return hex.length > 2 ? `%u${hex}` : `%${hex.padStart(2, "0")}`;
}

/** Any text as a name that has no slash, and that no other text has. */
export function nameOf(text: string): string {
  const name = text.replace(/[%/\p{Cc}\p{Cs}]/gu, escapeUnit);
  return Buffer.byteLength(name) <= NAME_BYTES ? name : `%%${hash("sha256", name)}`;
}
