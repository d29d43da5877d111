export function key(prefix: string, instance: string, kind: string, id: string): string {
  return `${prefix}/${instance}/${kind}/${id}`;
}

/** Undefined for a key of another prefix or instance. */
export function parseKey(prefix: string, instance: string, key: string): { kind: string; id: string } | undefined {
  const start = `${prefix}/${instance}/`;
  const slash = key.indexOf("/", start.length);
  if (!key.startsWith(start) || slash < 0) return undefined;
  return { kind: key.slice(start.length, slash), id: key.slice(slash + 1) };
}
