import { JSON_DEPTH_MAX } from "../limits.ts";

/** A JSON Patch (RFC 6902), as the store passes it around. */

export const PATCH_VERBS = ["add", "remove", "replace", "move", "copy", "test"] as const;

export interface PatchOperation {
  op: (typeof PATCH_VERBS)[number];
  /** The tokens of a JSON Pointer. */
  path: string[];
  from?: string[];
  /** Its exact bytes. */
  value?: Buffer;
}

/** The members of each operation as they were sent: a value as its bytes, and anything else as a string or null. */
export class RawPatch {
  constructor(
    readonly items: readonly (
      | (Partial<Record<"op" | "path" | "from", string | null>> & { value?: Buffer })
      | null
    )[],
  ) {}
}

export function bytesOfPatch(operations: readonly PatchOperation[]): number {
  const lengthOf = (tokens: readonly string[] = []): number =>
    tokens.reduce((sum, { length }) => sum + length + 2, 0);
  return operations.reduce(
    (sum, { path, from, value }) => sum + 32 + lengthOf(path) + lengthOf(from) + (value?.length ?? 0),
    0,
  );
}

/** Undefined unless it is a JSON Pointer (RFC 6901). */
function tokensOf(pointer: string | null | undefined): string[] | undefined {
  if (typeof pointer !== "string" || /^[^/]|~(?![01])/.test(pointer)) return undefined;
  const tokens = pointer.split("/", JSON_DEPTH_MAX + 2).slice(1);
  if (tokens.length > JSON_DEPTH_MAX || !pointer.isWellFormed()) return undefined;
  return pointer.includes("~") ? tokens.map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~")) : tokens;
}

const POINTER = `a JSON Pointer of well-formed Unicode and at most ${JSON_DEPTH_MAX} steps, such as "/state/notes/-"`;

/** The operation, or what it lacks. */
export function operationOf(item: RawPatch["items"][number]): PatchOperation | string {
  const op = PATCH_VERBS.find((verb) => verb === item?.op);
  if (!item || !op) return `must be an object whose "op" is one of ${PATCH_VERBS.join(", ")}`;
  const path = tokensOf(item.path);
  if (!path) return `needs a "path" that is ${POINTER}`;
  if (op === "remove") return path.length > 0 ? { op, path } : "cannot remove the whole. Replace it";
  if (op !== "move" && op !== "copy") return item.value ? { op, path, value: item.value } : 'needs a "value"';
  const from = tokensOf(item.from);
  if (!from) return `needs a "from" that is ${POINTER}`;
  const intoItself = from.length < path.length && from.every((token, at) => token === path[at]);
  return op === "move" && intoItself ? "cannot move a value into itself" : { op, path, from };
}
