import { applyPatch } from "rfc6902";

/** What an independent library makes of a document, or undefined if an operation fails. */
export function patchedBy(document, patch) {
  const holder = { root: structuredClone(document) };
  for (const operation of patch) {
    const rooted = { ...operation, path: `/root${operation.path}`, from: `/root${operation.from}` };
    try {
      if (applyPatch(holder, [rooted])[0]) return undefined;
    } catch {
      return undefined;
    }
  }
  return holder.root;
}
