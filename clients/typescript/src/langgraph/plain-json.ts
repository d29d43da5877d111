import { isContainer, type Members } from "../documents/tree.ts";
import { UNUSUAL } from "./revive.ts";

/**
 * The JSON that LangGraph's serializer would make of a value, without going through text, or `UNUSUAL`.
 * The value must have a shape: no cycle, no function, and no class but the common messages.
 */
export function plainJson(value: unknown): unknown {
  if (value === undefined) return { lc: 2, type: "undefined" };
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : null;
  if (!isContainer(value)) return typeof value === "bigint" || typeof value === "symbol" ? UNUSUAL : value;
  if (Array.isArray(value)) {
    const items = Array.from(value, (item) => plainJson(item));
    return items.includes(UNUSUAL) ? UNUSUAL : items;
  }
  const source: Members = typeof value.toJSON === "function" ? value.toJSON() : value;
  if (source.lg_name !== undefined) return UNUSUAL;
  const members: Members = {};
  for (const name in source) {
    const member = name === "__proto__" ? UNUSUAL : plainJson(source[name]);
    if (member === UNUSUAL) return member;
    members[name] = member;
  }
  return members;
}
