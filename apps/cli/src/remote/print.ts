import { RawJson, stringifyJson, tokensOf } from "@statekeel/client/core";
import { formatBytes, formatTable, printable } from "../terminal.ts";

type Row = Record<string, unknown>;

const CELL_LENGTH_MAX = 100;
const SECONDS = /^(ts|before|created_at|updated_at)$/;

/** The same JSON value, with whatever a terminal might act on escaped. */
export function printableJson(json: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json
    .replaceAll("\r", "")
    .replace(/[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu, (found) => found.split("").map(escaped).join(""));
}

/** A member on each line. Numbers and strings stay as they were written. */
export function indentJson(json: string): string {
  let [text, depth, opened] = ["", 0, false];
  for (const [start, end] of tokensOf(json)) {
    const token = json.slice(start, end);
    const closes = token === "}" || token === "]";
    if (closes) depth--;
    if (closes !== opened) text += `\n${"  ".repeat(depth)}`;
    text += token === ":" ? ": " : token === "," ? `,\n${"  ".repeat(depth)}` : token;
    opened = token === "{" || token === "[";
    if (opened) depth++;
  }
  return printableJson(text);
}

export function formatSeconds(seconds: number | bigint): string {
  return seconds < 1e11 ? new Date(Number(seconds) * 1000).toISOString().replace(".000", "") : String(seconds);
}

function cell(name: string, value: unknown): string {
  if (value === undefined || value === null || value === "") return "-";
  if (SECONDS.test(name)) return formatSeconds(value as number);
  if (name.endsWith("_bytes")) return formatBytes(value as number);
  if (typeof value !== "object")
    return printable(/hash|digest/.test(name) ? String(value).replace(/^(.{12}).{52}$/, "$1…") : String(value));
  const json = stringifyJson(value);
  return printable(json.length > CELL_LENGTH_MAX ? `${json.slice(0, CELL_LENGTH_MAX).toWellFormed()}…` : json);
}

function tableOfItems(name: string, items: unknown[]): string {
  if (items.length === 0) return `no ${name}`;
  const rows = items.map((item) => (typeof item === "object" ? item : { [name]: item }) as Row);
  const used = new Set(rows.flatMap((row) => Object.keys(row).filter((column) => row[column] !== "")));
  return formatTable(
    [...used],
    rows.map((row) => Array.from(used, (column) => cell(column, row[column]))),
  );
}

function forPeople(value: unknown): string {
  if (value instanceof RawJson) return indentJson(value.text);
  const members = Object.entries(value as Row);
  const tables = members.flatMap(([name, member]) => (Array.isArray(member) ? [tableOfItems(name, member)] : []));
  const lines = members
    .filter(([, member]) => !Array.isArray(member))
    .map(
      ([name, member]) => `${name}: ${member instanceof RawJson ? indentJson(member.text) : cell(name, member)}`,
    );
  return [...tables, lines.join("\n")].filter(Boolean).join("\n\n");
}

/** Into a pipe, envelopes and documents go byte for byte. */
export function print(value: unknown, json: boolean): void {
  if (!process.stdout.isTTY) console.log(stringifyJson(value));
  else console.log(json ? printableJson(stringifyJson(value)) : forPeople(value));
}
