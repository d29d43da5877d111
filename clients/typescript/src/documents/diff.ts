import type { PatchOperation } from "../types.ts";
import { isContainer, isSame, type Members } from "./tree.ts";

/** The store's limit for a patch. */
const OPERATIONS_MAX = 1000;
/** What an operation costs the wire and the store, as bytes of a value that could be sent in its place. */
const OPERATION_BYTES = 150;

/** What is left of `room` once a tree is roughly counted. It stops at nothing left, so a large tree costs no more. */
function roomAfter(value: unknown, room: number): number {
  if (!isContainer(value)) return room - (typeof value === "string" ? value.length + 3 : 6);
  let left = room - 2;
  const isList = Array.isArray(value);
  for (const name of isList ? value.keys() : Object.keys(value)) {
    left = roomAfter(value[name], left - (isList ? 0 : String(name).length + 3));
    if (left < 0) break;
  }
  return left;
}

const escaped = (name: string): string => name.replaceAll("~", "~0").replaceAll("/", "~1");

/** False if no patch of members can give `after`: one adds its members at the end, and a pointer is well-formed Unicode. */
function diffMembers(before: Members, after: Members, path: string, patch: PatchOperation[]): boolean {
  const names = Object.keys(after);
  let kept = 0;
  for (const name in before) {
    if (!name.isWellFormed()) return false;
    if (!Object.hasOwn(after, name)) patch.push({ op: "remove", path: `${path}/${escaped(name)}` });
    else if (names[kept++] !== name) return false;
    else if (before[name] !== after[name]) diff(before[name], after[name], `${path}/${escaped(name)}`, patch);
  }
  for (const name of names.slice(kept)) {
    if (!name.isWellFormed()) return false;
    patch.push({ op: "add", path: `${path}/${escaped(name)}`, value: after[name] });
  }
  return true;
}

/** An item that is the very same object in both lists shows where others were taken out or put in. */
function diffItems(before: unknown[], after: unknown[], path: string, patch: PatchOperation[]): true {
  let [from, to, beforeEnd, afterEnd] = [0, 0, before.length, after.length];
  while (from < beforeEnd && to < afterEnd && isSame(before[from], after[to])) [from, to] = [from + 1, to + 1];
  while (from < beforeEnd && to < afterEnd && isSame(before[beforeEnd - 1], after[afterEnd - 1]))
    [beforeEnd, afterEnd] = [beforeEnd - 1, afterEnd - 1];
  const [had, has] = [before.slice(from, beforeEnd), after.slice(to, afterEnd)].map(
    (items) => new Set(items.filter(isContainer) as unknown[]),
  ) as [Set<unknown>, Set<unknown>];
  while ((from < beforeEnd || to < afterEnd) && patch.length <= OPERATIONS_MAX) {
    const here = `${path}/${to}`;
    const stays = from < beforeEnd && has.has(before[from]);
    if (to === afterEnd || (from < beforeEnd && !stays && had.has(after[to]))) {
      patch.push({ op: "remove", path: here });
      from++;
    } else if (from === beforeEnd || (stays && before[from] !== after[to])) {
      patch.push({ op: "add", path: from === before.length ? `${path}/-` : here, value: after[to++] });
    } else {
      diff(before[from++], after[to++], here, patch);
    }
  }
  return true;
}

function diff(before: unknown, after: unknown, path: string, patch: PatchOperation[]): void {
  if (before === after) return;
  const start = patch.length;
  const alike = isContainer(before) && isContainer(after) && Array.isArray(before) === Array.isArray(after);
  const done =
    alike &&
    (Array.isArray(before)
      ? diffItems(before, after as unknown as unknown[], path, patch)
      : diffMembers(before, after, path, patch));
  const count = patch.length - start;
  if (done && patch.length <= OPERATIONS_MAX && (count < 2 || roomAfter(after, count * OPERATION_BYTES) < 0))
    return;
  patch.length = start;
  patch.push({ op: "replace", path, value: after });
}

/** A JSON Patch that turns the text of one tree into that of the other. */
export function patchBetween(before: unknown, after: unknown): PatchOperation[] {
  const patch: PatchOperation[] = [];
  diff(before, after, "", patch);
  return patch;
}
