export function key(prefix: string, instance: string, kind: string, id: string): string {
  return `${prefix}/${instance}/${kind}/${id}`;
}

/** Undefined for a key of another prefix or instance. */
export function parseKey(prefix: string, instance: string, key: string): { kind: string; id: string } | undefined {
  const scope = `${prefix}/${instance}/`;
  const slash = key.indexOf("/", scope.length);
  if (!key.startsWith(scope) || slash < 0) return undefined;
  return { kind: key.slice(scope.length, slash), id: key.slice(slash + 1) };
}
