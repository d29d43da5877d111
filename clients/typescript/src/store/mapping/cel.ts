import { parseJson, RawJson } from "../../json.ts";
import { badMapping, codeOf } from "../error.ts";
import { type Fields, isObject } from "../values.ts";

export function isCel(source: string): boolean {
  return source.trimStart().startsWith("CEL:");
}

/** CEL's integers are bigints. Objects become Maps, in which a member named "constructor" is only data. */
function toCel(value: unknown): unknown {
  if (value instanceof RawJson) return toCel(parseJson(value.text));
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (Array.isArray(value)) return value.map(toCel);
  return isObject(value) ? new Map(Object.entries(value).map(([name, item]) => [name, toCel(item)])) : value;
}

function fromCel(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map(fromCel);
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (value instanceof Date) return value.toISOString();
  if (!isObject(value)) return value;
  const unsigned: unknown = Object.hasOwn(value, "valueOf") ? undefined : value.valueOf?.();
  if (typeof unsigned === "bigint") return fromCel(unsigned);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([name, item]) => [name, fromCel(item)]));
}

export async function compileCel(
  source: string,
  names: readonly string[],
  place: string,
): Promise<(inputs: Fields) => unknown> {
  const { Environment } = await import("@marcbachmann/cel-js");
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  environment.registerFunction("urlencode(string): string", (text: string) => encodeURIComponent(text));
  for (const name of names) environment.registerVariable(name, "dyn");

  const expression = source.trimStart().slice("CEL:".length).trim();
  const { valid, error } = environment.check(expression);
  if (!valid) {
    throw badMapping(place, `bad CEL: ${error?.message.split("\n")[0]}. Its names are ${names.join(", ")}.`);
  }
  const evaluate = environment.parse(expression);
  const used = names.filter((name) => expression.includes(name));
  return (inputs) => {
    try {
      return fromCel(evaluate(Object.fromEntries(used.map((name) => [name, toCel(inputs[name])]))));
    } catch (error) {
      // The message could quote an envelope.
      throw badMapping(
        place,
        `the CEL expression failed with ${codeOf(error)}. Guard optional members with has().`,
      );
    }
  };
}
