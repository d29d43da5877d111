import { parseEnvelope, type StateVersion, scopeOf } from "@statekeel/schemas";

/** Keys of this kind never keep history, whatever the settings. */
export const CREDENTIAL_KIND = "cred";

/** A key and the `kind` of its envelope, which is empty if it has none. */
export interface KeyAndKind {
  key: string;
  kind: string;
}

function thirdSegment(key: string): string | undefined {
  const start = scopeOf(key).length + 1;
  const end = key.indexOf("/", start);
  return start > key.length ? undefined : key.slice(start, end < 0 ? undefined : end);
}

/** A key's kind is its third segment, unless its prefix has a slash. Then its envelope names a later one. */
export function kindOf({ key, kind }: KeyAndKind): string | undefined {
  return kind && key.includes(`/${kind}/`, scopeOf(key).length) ? kind : thirdSegment(key);
}

/** Either sign is enough, because a credential that is taken for something else leaks. */
export function isLatestOnly(kinds: readonly string[], { key, kind }: KeyAndKind): boolean {
  return kinds.includes(kind) || kinds.includes(thirdSegment(key) as string);
}

/** Whether the key itself has such a kind as a segment, so that its earlier versions may be credentials too. */
export function isNamedLatestOnly(kinds: readonly string[], key: KeyAndKind): boolean {
  return kinds.includes(kindOf(key) as string) || kinds.includes(thirdSegment(key.key) as string);
}

export function keyAndKindOf({ key, kind, payload }: StateVersion): KeyAndKind {
  return { key, kind: kind ?? (payload && parseEnvelope(payload.bytes).members.kind) ?? "" };
}
