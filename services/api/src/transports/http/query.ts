import { Problem, quoted } from "@statekeel/schemas";

export function decodeUrl(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Problem("bad_request", "The URL is not valid. Percent-encode it as UTF-8.");
  }
}

/** Fastify's own parser would pass broken encodings through, and so name another key. */
export function queryOf(
  url: string,
  known: readonly string[],
  integers: readonly string[] = [],
  repeatable: readonly string[] = [],
): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  const queryAt = url.indexOf("?") + 1;
  for (const pair of queryAt > 0 ? url.slice(queryAt).replaceAll("+", " ").split("&").filter(Boolean) : []) {
    const [name = "", ...rest] = pair.split("=").map(decodeUrl);
    const value = rest.join("=");
    if (!known.includes(name)) {
      const cure = known.length > 0 ? `The parameters are ${known.join(", ")}` : "This route takes none";
      throw new Problem("bad_request", `Unknown parameter ${quoted(name)}. ${cure}.`);
    }
    if (repeatable.includes(name)) {
      fields[name] = [...((fields[name] as string[] | undefined) ?? []), value];
      continue;
    }
    if (name in fields)
      throw new Problem("bad_request", `The URL has the parameter "${name}" twice. Send it once.`);
    fields[name] = integers.includes(name) && /^\d{1,30}$/.test(value) ? BigInt(value) : value;
  }
  return fields;
}
