import { parseJson, RawJson } from "../json.ts";
import { StoreError } from "./error.ts";

export type Fields = Record<string, unknown>;

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A whole number from 0 to 2^64 - 1, as a `number` where that is exact. */
export function asCount(value: unknown): number | bigint | undefined {
  if (typeof value === "number") return Number.isSafeInteger(value) && value >= 0 ? value : undefined;
  if (typeof value !== "bigint" || value < 0n || value >= 2n ** 64n) return undefined;
  return value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
}

/** Undefined if the text is not JSON. The parser's own error would quote it. */
export function tryJson(text: string, parse: (text: string) => unknown = parseJson): unknown {
  try {
    return parse(text.replace(/^\uFEFF/, ""));
  } catch {
    return undefined;
  }
}

export function getPath(root: unknown, ...path: string[]): unknown {
  let value = root;
  for (const step of path) {
    if (value instanceof RawJson) value = parseJson(value.text);
    if (Array.isArray(value)) value = /^\d+$/.test(step) ? value[Number(step)] : undefined;
    else value = isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return value;
}

const containsEnvelope = (value: unknown, depth = 0): boolean =>
  isObject(value) &&
  (("state" in value && "seq" in value) ||
    (depth < 4 && Object.values(value).some((inner) => containsEnvelope(inner, depth + 1))));

/** What a get's mapping extracted. If that is nothing although the answer has an envelope, the key is not absent. */
export function checkExtracted(value: unknown, answer: unknown, place: string): unknown {
  if (value !== undefined || !containsEnvelope(answer)) return value;
  throw new StoreError(
    "Mapping",
    `${place}.value finds nothing, but the answer holds an envelope elsewhere. Correct the path.`,
  );
}
