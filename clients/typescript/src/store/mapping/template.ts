import { stringifyJson } from "../../json.ts";
import { badMapping } from "../error.ts";
import { type Fields, getPath, tryJson } from "../values.ts";
import { compileCel, isCel } from "./cel.ts";

export type Template = (inputs: Fields) => string;

const NAME = "[A-Za-z_][\\w.]*";
const PLACEHOLDER = new RegExp(`(\\{\\{${NAME}\\}\\}|\\{${NAME}\\})`);
const DOT_SEGMENT = /(^|\/)\.\.?(\/|$)/;

interface Placeholder {
  name: string;
  /** Whether it stands inside a JSON string. */
  quoted: boolean;
}

type Part = string | Placeholder;

function parse(source: string, names: readonly string[], place: string): Part[] {
  let quoted = false;
  const pieces = source.trim().split(PLACEHOLDER);
  return pieces.map((piece, index) => {
    if (index % 2 === 0) {
      for (const [token] of piece.matchAll(/\\.|"/g)) if (token === '"') quoted = !quoted;
      return piece;
    }
    const name = piece.replace(/[{}]/g, "");
    if (!names.includes(name.startsWith("envelope.") ? "envelope" : name)) {
      throw badMapping(place, `${piece} is not a known name. Use ${names.join(", ")}.`);
    }
    return { name, quoted };
  });
}

function fill(parts: Part[], write: (placeholder: Placeholder) => string): string {
  return parts.map((part) => (typeof part === "string" ? part : write(part))).join("");
}

function lookUp(inputs: Fields, name: string, place: string): unknown {
  const value = getPath(inputs, ...name.split("."));
  if (value === undefined) throw badMapping(place, `{${name}} is not in this call's envelope.`);
  return value;
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : stringifyJson(value);
}

export async function compileJson(source: string, names: readonly string[], place: string): Promise<Template> {
  if (isCel(source)) {
    const evaluate = await compileCel(source, names, place);
    return (inputs) => stringifyJson(evaluate(inputs));
  }
  const parts = parse(source, names, place);
  if (tryJson(fill(parts, ({ name, quoted }) => (quoted ? "" : name === "seq" ? "1" : '""'))) === undefined) {
    throw badMapping(place, "is not JSON once its placeholders are filled. Check its quotes, commas and braces.");
  }
  return (inputs) =>
    fill(parts, ({ name, quoted }) => {
      const value = lookUp(inputs, name, place);
      return quoted ? JSON.stringify(asText(value)).slice(1, -1) : stringifyJson(value);
    });
}

/** Slashes stay, unless that would let a `..` climb the path. */
function percentEncode(text: string): string {
  const encoded = encodeURIComponent(text);
  return DOT_SEGMENT.test(text) ? encoded : encoded.replaceAll("%2F", "/");
}

export async function compileUrl(source: string, names: readonly string[], place: string): Promise<Template> {
  let render: Template;
  if (isCel(source)) {
    const evaluate = await compileCel(source, names, place);
    render = (inputs) => asText(evaluate(inputs));
  } else {
    const parts = parse(source, names, place);
    if (parts.some((part) => typeof part === "string" && /[{}]/.test(part))) {
      throw badMapping(place, "has a brace that is not part of a {name}.");
    }
    render = (inputs) =>
      fill(parts, ({ name }) => {
        const text = asText(lookUp(inputs, name, place) ?? "");
        return name === "base_url" ? text : percentEncode(text);
      });
  }
  return (inputs) => {
    const url = render(inputs);
    if (url.includes("#") || DOT_SEGMENT.test(url.replace(/\?.*/s, "").replace(/%2e/gi, "."))) {
      throw badMapping(
        place,
        'gives a URL with "#", or "." or ".." in its path. Send the key in the query or body.',
      );
    }
    return url;
  };
}
