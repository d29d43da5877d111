import { TIMER_MS_MAX } from "../retry.ts";
import { badMapping, type StoreError } from "./error.ts";
import { type Fields, isObject } from "./values.ts";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** One block of settings, which knows its place so that each error can name it. Null counts as unset. */
export class Section {
  readonly fields: Fields;

  constructor(
    readonly place: string,
    value: unknown,
    known?: readonly string[],
  ) {
    if (!isObject(value)) throw badMapping(place, value == null ? "must be set." : "must be a map of settings.");
    this.fields = value;
    const unknown = Object.keys(value).find((name) => known && !known.includes(name));
    if (unknown !== undefined) throw this.bad(unknown, `is not a setting. Use ${known?.join(", ")}.`);
  }

  at(name: string): string {
    return `${this.place}.${name}`;
  }

  bad(name: string, problem: string): StoreError {
    return badMapping(this.at(name), problem);
  }

  has(name: string): boolean {
    return this.fields[name] != null;
  }

  section(name: string, known?: readonly string[]): Section {
    return new Section(this.at(name), this.fields[name], known);
  }

  text(name: string): string | undefined {
    const value = this.fields[name] ?? undefined;
    if (value === undefined || typeof value === "string") return value;
    throw this.bad(name, "must be a string. In YAML, put a template in quotes.");
  }

  required(name: string): string {
    const value = this.text(name);
    if (!value) throw this.bad(name, "must be set.");
    return value;
  }

  integer(name: string, least: number, most = Number.MAX_SAFE_INTEGER): number | undefined {
    if (!this.has(name)) return undefined;
    const value = this.fields[name] as number;
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw this.bad(name, `must be a whole number from ${least} to ${most}.`);
  }

  milliseconds(name: string): number | undefined {
    if (!this.has(name)) return undefined;
    const [, count, unit = "s"] = /^\s*(\d+)(ms|[smhdw])?\s*$/.exec(String(this.fields[name])) ?? [];
    const milliseconds = Number(count) * (UNIT_MS[unit] as number);
    if (!milliseconds) throw this.bad(name, "must be a duration above zero, such as 500ms, 10s or 2m.");
    return Math.min(milliseconds, TIMER_MS_MAX);
  }
}
