/**
 * The adapters keep what they store as trees of plain JSON values, which nobody changes. A new version shares
 * all that is unchanged with the one before, so comparing the two costs little.
 */

export type Members = Record<string, unknown>;

export const isContainer = (value: unknown): value is Members => typeof value === "object" && value !== null;

function setMember(members: Members, name: string, value: unknown): void {
  if (name !== "__proto__") members[name] = value;
  else Object.defineProperty(members, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Deeper than the store takes. `JSON.stringify` then tells a cycle from mere depth. */
const DEPTH_MAX = 600;

/** The first test is the quick one. The second is for an object with a member named `constructor`. */
const isPlainObject = (value: object): boolean =>
  value.constructor === Object || Object.getPrototypeOf(value) === Object.prototype;

/** Whether a value is plain JSON with the same text as a tree. It builds nothing, since most of a long list is unchanged. */
export function isSame(value: unknown, tree: unknown): boolean {
  if (value === tree) return true;
  if (!isContainer(value) || !isContainer(tree)) return false;
  if (Array.isArray(tree)) {
    if (!Array.isArray(value) || value.length !== tree.length) return false;
    return tree.every((item, at) => isSame(value[at], item));
  }
  if (!isPlainObject(value)) return false;
  const names = Object.keys(tree);
  let at = 0;
  for (const name in value) if (name !== names[at++] || !isSame(value[name], tree[name])) return false;
  return at === names.length;
}

/**
 * A value as `JSON.parse(JSON.stringify(value))` gives it. It shares nothing that can change with `value`, and
 * shares with `before` what is the same there.
 */
export function snapshot(value: unknown, before?: unknown, depth = 0): unknown {
  if (typeof value === "string") return value === before ? before : value;
  if (typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : null;
  if (Array.isArray(value) && depth < DEPTH_MAX) {
    const old: unknown[] = Array.isArray(before) ? before : [];
    const items: unknown[] = [];
    // A list grows at its end, so the last item that it had is the one that is likely to differ.
    for (let at = 0; at < value.length; at++) {
      const isKept = at < old.length - 1 && isSame(value[at], old[at]);
      items.push(isKept ? old[at] : (snapshot(value[at], old[at], depth + 1) ?? null));
    }
    return items;
  }
  if (!isContainer(value) || !isPlainObject(value) || value.toJSON || depth >= DEPTH_MAX) {
    const text = JSON.stringify(value);
    return text === undefined ? undefined : JSON.parse(text);
  }
  const old = isContainer(before) ? before : undefined;
  const members: Members = {};
  for (const name of Object.keys(value)) {
    const member = snapshot(value[name], old && Object.hasOwn(old, name) ? old[name] : undefined, depth + 1);
    if (member !== undefined) setMember(members, name, member);
  }
  return members;
}

const sizes = new WeakMap<object, number>();

/** No document holds a string of this length, so its exact size does not matter. */
const HUGE_LENGTH = 2 ** 22;

/** The bytes of a tree's text. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string" && value.length > HUGE_LENGTH) return value.length;
  if (!isContainer(value)) return Buffer.byteLength(JSON.stringify(value));
  let size = sizes.get(value);
  if (size !== undefined) return size;
  size = 2;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item) + 1;
  else for (const name in value) size += sizeOf(name) + sizeOf(value[name]) + 2;
  sizes.set(value, size);
  return size;
}

export function valueAt(tree: unknown, path: readonly string[]): unknown {
  return path.reduce(
    (node, step) => (isContainer(node) && Object.hasOwn(node, step) ? node[step] : undefined),
    tree,
  );
}

/** A copy of a tree with another value at a path that it has. */
export function withValueAt(tree: unknown, [step, ...rest]: readonly string[], value: unknown): unknown {
  if (step === undefined) return value;
  const inner = withValueAt((tree as Members)[step], rest, value);
  return Array.isArray(tree) ? tree.with(Number(step), inner) : { ...(tree as Members), [step]: inner };
}
