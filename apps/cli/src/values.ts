import { STANDARD } from "@statekeel/archive/standard-stream";
import { InvalidArgumentError } from "commander";

/** Parsers for the values of flags. Each error says what is expected. */

export function integerFrom(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

export function listOf(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

export function brokers(text: string): { host: string; port: number }[] {
  const addresses = listOf(text).map((item) => {
    const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(item) ?? [];
    return { host: bracketed ?? plain ?? "", port: Number(port) };
  });
  if (addresses.length > 0 && addresses.every(({ port }) => port > 0 && port < 65_536)) return addresses;
  throw new InvalidArgumentError("It must be HOST:PORT, or several with commas between, such as localhost:9092.");
}

export function namespace(text: string): string {
  if (/^[a-z\d][\w.-]{0,99}$/i.test(text)) return text;
  throw new InvalidArgumentError(
    'It must be up to 100 letters, digits, "-", "_" or ".", and begin with a letter or digit.',
  );
}

export function oneOf<T extends string>(choices: readonly T[]): (text: string) => T {
  return (text) => {
    if (choices.includes(text as T)) return text as T;
    throw new InvalidArgumentError(`It must be one of ${choices.join(", ")}.`);
  };
}

type Collector<T> = (text: string, before: T[] | undefined) => T[];

const collectors = new WeakSet<object>();

/** The parser of a flag whose uses add up. Repeating a flag with any other parser is an error (see `repeats.ts`). */
export function repeatable<T>(parse: (text: string) => T[]): Collector<T> {
  const collector: Collector<T> = (text, before = []) => [...before, ...parse(text)];
  collectors.add(collector);
  return collector;
}

export function isRepeatable(parser: object | undefined): boolean {
  return parser !== undefined && collectors.has(parser);
}

/** Repeatable, and each use, like the flag's variable, is a list with commas. */
export function several<T>(parse: (text: string) => T): Collector<T> {
  return repeatable((text) => listOf(text).map(parse));
}

/** Repeatable, and each use adds one. A prefix or a principal may hold a comma, so there is no list. */
export const another = repeatable((text) => {
  if (text === "") throw new InvalidArgumentError("It must not be empty.");
  return [text];
});

/** For a folder, or a file that is read again or changed in place. */
export function pathOnDisk(text: string): string {
  if (text !== STANDARD) return text;
  throw new InvalidArgumentError("It must be a path: standard input or output cannot serve here.");
}

export function yesOrNo(text: string): boolean {
  return ["true", "1"].includes(oneOf(["true", "false", "1", "0"])(text));
}

export function httpOrigin(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new InvalidArgumentError("It must be a URL with no path, such as http://10.0.0.7:8080.");
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** In milliseconds. */
export function duration(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,6}(?:\.\d+)?)([smhdw])$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
  if (ms >= 1000) return ms;
  throw new InvalidArgumentError(
    "It must be a second or more, with a unit of s, m (minutes), h, d or w, such as 90d.",
  );
}

export function keyKind(text: string): string {
  if (/^[^/=]+$/.test(text)) return text;
  throw new InvalidArgumentError("A kind is the third segment of a key, such as manifest.");
}

export function historyRule(text: string): { kind: string | undefined; ageMs: number } {
  const at = text.lastIndexOf("=");
  return { kind: at < 0 ? undefined : keyKind(text.slice(0, at)), ageMs: duration(text.slice(at + 1)) };
}

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/i;

/** In Unix milliseconds. A date or a time without a zone is in UTC, so that a command means the same everywhere. */
export function moment(text: string): number {
  if (text === "now") return Date.now();
  // 20270102 is meant as a date, and would be a day in 1970.
  if (/^(?!20\d{6}$)\d{1,11}$/.test(text)) return Number(text) * 1000;
  if (/^[\d.]+[smhdw]$/.test(text)) return Math.max(0, Date.now() - duration(text));
  const [, day = "", zone] = DATE.exec(text) ?? [];
  const ms = Date.parse(zone || day === text ? text : `${text}Z`);
  // `Date` would take February 30 for a day in March.
  if (ms >= 0 && new Date(day).toJSON()?.startsWith(day)) return ms;
  throw new InvalidArgumentError(
    "It must be a date such as 2027-01-02 or 2027-01-02T14:02Z, an age such as 30d, or Unix seconds.",
  );
}
