import { readFile } from "node:fs/promises";
import { badMapping, codeOf } from "./error.ts";
import type { Section } from "./section.ts";

const REFERENCE = /\{\{(.*?)\}\}/;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e]*$/;

export type Resolver<T> = () => Promise<T>;

function compileReference(reference: string, place: string): Resolver<string> {
  const [, source, name] = /^\s*(secret|secret-file):\s*(\S.*?)\s*$/.exec(reference) ?? [];
  if (!name) throw badMapping(place, "only {{secret:VARIABLE}} and {{secret-file:PATH}} may stand in braces.");
  if (source === "secret") {
    return async () => {
      const value = process.env[name]?.trim();
      if (!value) throw badMapping(place, `set the environment variable ${name}.`);
      return value;
    };
  }
  return async () => {
    try {
      return (await readFile(name, "utf8")).trim();
    } catch (error) {
      throw badMapping(place, `cannot read the secret file ${name}: ${codeOf(error)}.`);
    }
  };
}

/** Reads its secrets afresh at each call, so that they can be rotated, and once now, to fail early. */
export async function compileSecret(template: string, place: string): Promise<Resolver<string>> {
  const parts = template.split(REFERENCE).map((part, index) => {
    if (index % 2) return compileReference(part, place);
    if (part.includes("{{")) throw badMapping(place, "has {{ without }}.");
    return async () => part;
  });
  const resolve = async (): Promise<string> => {
    const value = (await Promise.all(parts.map((part) => part()))).join("");
    if (!HEADER_VALUE.test(value)) throw badMapping(place, "must be one line of ASCII, secrets included.");
    return value;
  };
  await resolve();
  return resolve;
}

export async function compileHeaders(parent: Section): Promise<Resolver<Record<string, string>>> {
  const headers = new Map<string, Resolver<string>>();
  if (parent.has("headers")) {
    const section = parent.section("headers");
    for (const name of Object.keys(section.fields)) {
      if (!HEADER_NAME.test(name)) throw parent.bad("headers", "a name may hold only letters, digits and hyphens.");
      headers.set(name.toLowerCase(), await compileSecret(section.text(name) ?? "", section.at(name)));
    }
  }
  return async () =>
    Object.fromEntries(await Promise.all([...headers].map(async ([name, of]) => [name, await of()])));
}
