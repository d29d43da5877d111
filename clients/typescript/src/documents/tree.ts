/**
 * The adapters keep what they store as trees of plain JSON values, which nobody changes. A new version shares
 * all that is unchanged with the one before, so comparing the two costs little.
 */

export type Members = Record<string, unknown>;

export const isContainer = (value: unknown): value is Members => typeof value === "object" && value !== null;

/** Whether two trees would be written as the same text. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!isContainer(a) || !isContainer(b) || Array.isArray(a) !== Array.isArray(b)) return false;
  if (Array.isArray(a)) return a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  const [names, others] = [Object.keys(a), Object.keys(b)];
  return (
    names.length === others.length && names.every((name, at) => name === others[at] && isSame(a[name], b[name]))
  );
}

export function setMember(members: Members, name: string, value: unknown): void {
  if (name !== "__proto__") members[name] = value;
  else Object.defineProperty(members, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Deeper than the store takes. `JSON.stringify` then tells a cycle from mere depth. */
const DEPTH_MAX = 600;

/**
 * A value as `JSON.parse(JSON.stringify(value))` gives it. It shares nothing that can change with `value`, and
 * is `before` itself wherever the two are the same.
 */
export function snapshot(value: unknown, before?: unknown, depth = 0): unknown {
  if (typeof value === "string") return value === before ? before : value;
  if (typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : null;
  if (Array.isArray(value) && depth < DEPTH_MAX) {
    const old = Array.isArray(before) ? before : undefined;
    const items: unknown[] = [];
    let same = old?.length === value.length;
    for (let at = 0; at < value.length; at++) {
      items.push(snapshot(value[at], old?.[at], depth + 1) ?? null);
      same &&= items[at] === old?.[at];
    }
    return same ? old : items;
  }
  if (
    !isContainer(value) ||
    Object.getPrototypeOf(value) !== Object.prototype ||
    value.toJSON ||
    depth >= DEPTH_MAX
  ) {
    const text = JSON.stringify(value);
    return text === undefined ? undefined : JSON.parse(text);
  }
  const old = isContainer(before) && !Array.isArray(before) ? before : undefined;
  const members: Members = {};
  for (const name in value) {
    const member = snapshot(value[name], old && Object.hasOwn(old, name) ? old[name] : undefined, depth + 1);
    if (member !== undefined) setMember(members, name, member);
  }
  return old && hasSameMembers(members, old) ? old : members;
}

function hasSameMembers(a: Members, b: Members): boolean {
  const names = Object.keys(b);
  let at = 0;
  for (const name in a) if (name !== names[at++] || a[name] !== b[name]) return false;
  return at === names.length;
}

const sizes = new WeakMap<object, number>();

/** The bytes of a tree's text. */
export function sizeOf(value: unknown): number {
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
