import { badMapping } from "../error.ts";
import type { Section } from "../section.ts";
import type { KeySeq } from "../store.ts";
import { asCount, type Fields, getPath, isObject } from "../values.ts";
import { compileCel, isCel } from "./cel.ts";

/** Gives undefined when its path leads nowhere. */
export type Extractor = (answer: Fields) => unknown;

export async function compileExtractor(
  section: Section,
  name: string,
  roots: readonly string[],
): Promise<Extractor | undefined> {
  const source = section.text(name)?.trim();
  if (source === undefined) return undefined;
  if (source === "") return (answer) => answer;
  if (isCel(source)) return compileCel(source, roots, section.at(name));
  const [beforeSlash, ...pointer] = source
    .split("/")
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const path = beforeSlash === "" ? pointer : source.split(".");
  if (!roots.includes(path[0] as string)) throw section.bad(name, `must begin with ${roots.join(" or ")}.`);
  const members = ["structuredContent", "isError", "text", "content"];
  if (path[0] === "result" && path[1] !== undefined && !members.includes(path[1])) {
    throw section.bad(name, `a result has only ${members.join(", ")}.`);
  }
  return (answer) => getPath(answer, ...path);
}

export function isTruthy(value: unknown): boolean {
  return Array.isArray(value) || isObject(value) ? Object.keys(value).length > 0 : Boolean(value);
}

/** A list that is not understood is an error, since an empty one would read as lost state. */
export function asKeys(value: unknown, place: string): KeySeq[] {
  if (value === null) return [];
  if (!Array.isArray(value)) throw badMapping(place, "does not lead to a list in the server's answer.");
  return value.map((item) => {
    const key = typeof item === "string" ? item : getPath(item, "key");
    if (typeof key !== "string") throw badMapping(place, 'each item must be a key, or an object with a "key".');
    const seq = asCount(getPath(item, "seq"));
    return seq === undefined ? { key } : { key, seq };
  });
}
