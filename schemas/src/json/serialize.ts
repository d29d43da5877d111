import { RawJson } from "./parse.ts";

/** Calling `JSON.stringify` costs more than a short string does. */
const NEEDS_ESCAPE = /[^ !#-[\]-~]/;
const LABELS_MAX = 500;
const labels = new Map<string, string>();

function labelOf(name: string): string {
  const label = `${JSON.stringify(name)}:`;
  if (labels.size < LABELS_MAX && name.length < 80) labels.set(name, label);
  return label;
}

/** JSON that is already text, and is written out as it is. */
export class JsonText {
  constructor(readonly text: string) {}
}

/** Like `JSON.stringify`, but exact for `bigint` and `RawJson`. Text unless there are raw bytes in it. */
export function serialize(value: unknown): string | Buffer {
  if (value instanceof RawJson) return value.bytes;
  const parts: Buffer[] = [];
  let text = "";

  const write = (item: unknown): void => {
    if (typeof item === "bigint") {
      text += item;
    } else if (typeof item === "string" && item.length < 80 && !NEEDS_ESCAPE.test(item)) {
      text += `"${item}"`;
    } else if (typeof item !== "object" || item === null) {
      text += JSON.stringify(item);
    } else if (item instanceof JsonText) {
      text += item.text;
    } else if (item instanceof RawJson) {
      parts.push(Buffer.from(text), item.bytes);
      text = "";
    } else if (Array.isArray(item)) {
      text += "[";
      for (let i = 0; i < item.length; i++) {
        if (i > 0) text += ",";
        write(item[i]);
      }
      text += "]";
    } else {
      let separator = "";
      text += "{";
      for (const name in item) {
        const member = (item as Record<string, unknown>)[name];
        if (member === undefined) continue;
        text += separator + (labels.get(name) ?? labelOf(name));
        separator = ",";
        write(member);
      }
      text += "}";
    }
  };

  write(value);
  return parts.length === 0 ? text : Buffer.concat([...parts, Buffer.from(text)]);
}
