import { isContainer } from "../documents/tree.ts";
import { MESSAGE_CLASSES } from "./revive.ts";

/**
 * A node may change an old message in place, at any depth. A shape is all that an object's JSON depends on,
 * flattened, so that such a change shows without serializing. Strings are shared, and compare in an instant.
 */
export type Shape = readonly unknown[];

/** The classes whose JSON follows from their own enumerable members alone. */
const PROTOTYPES = new Set<unknown>([Object.prototype, ...MESSAGE_CLASSES.map(({ prototype }) => prototype)]);
const [LIST, END] = [Symbol("list"), Symbol("end")];
/** It also stops at a cycle. */
const DEPTH_MAX = 64;

function describe(value: unknown, shape: unknown[], depth: number): boolean {
  if (!isContainer(value)) return shape.push(value) > 0 && typeof value !== "function";
  if (depth > DEPTH_MAX) return false;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    shape.push(LIST);
    for (const item of value as unknown as unknown[]) if (!describe(item, shape, depth + 1)) return false;
  } else {
    if (!PROTOTYPES.has(prototype)) return false;
    shape.push(prototype);
    for (const name in value) {
      shape.push(name);
      if (!describe(value[name], shape, depth + 1)) return false;
    }
  }
  shape.push(END);
  return true;
}

/** Undefined for a value that may change unseen, such as a `Map`, and so is serialized every time. */
export function shapeOf(value: unknown): Shape | undefined {
  const shape: unknown[] = [];
  return describe(value, shape, 0) ? shape : undefined;
}

/** Where in the shape the value ends, or -1 if it differs. */
function follow(value: unknown, shape: Shape, start: number): number {
  if (!isContainer(value)) return shape[start] === value ? start + 1 : -1;
  const prototype = Object.getPrototypeOf(value);
  if (shape[start] !== (prototype === Array.prototype ? LIST : prototype) || prototype === null) return -1;
  let at = start + 1;
  if (prototype === Array.prototype) {
    for (const item of value as unknown as unknown[]) {
      at = follow(item, shape, at);
      if (at < 0) return -1;
    }
  } else {
    for (const name in value) {
      at = shape[at] === name ? follow(value[name], shape, at + 1) : -1;
      if (at < 0) return -1;
    }
  }
  return shape[at] === END ? at + 1 : -1;
}

export const hasShape = (value: unknown, shape: Shape): boolean => follow(value, shape, 0) === shape.length;
