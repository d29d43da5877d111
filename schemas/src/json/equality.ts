import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, QUOTE, Scanner } from "./scan.ts";

/** One text for all the ways to write a JSON value. Numbers are compared exactly, whatever their size. */

const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
/** `BigInt` would take seconds over a huge exponent. */
const EXPONENT_DIGITS_MAX = 1000;

function canonicalNumber(text: string): string {
  const [, sign, whole = "", fraction = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  if (!whole || exponent.length > EXPONENT_DIGITS_MAX) return text;
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return "0";
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return `${sign}0.${digits.slice(first, end)}e${BigInt(exponent) + BigInt(whole.length - first)}`;
}

class TooManyValues {}

class Canonicalizer extends Scanner {
  values = 0;

  constructor(
    bytes: Buffer,
    private readonly valuesMax = Number.POSITIVE_INFINITY,
  ) {
    super(bytes);
  }

  value(): string {
    if (++this.values > this.valuesMax) throw new TooManyValues();
    const byte = this.peek();
    if (byte === OPEN_ARRAY) {
      let text = "[";
      for (let more = this.open(CLOSE_ARRAY, 0); more; more = this.more(CLOSE_ARRAY)) text += `${this.value()},`;
      return `${text}]`;
    }
    if (byte === OPEN_OBJECT) {
      const members = new Map<string, string>();
      for (let more = this.open(CLOSE_OBJECT, 0); more; more = this.more(CLOSE_OBJECT)) {
        const name = this.value();
        this.skipColon();
        members.set(name, this.value());
      }
      return `${[...members.keys()].sort().reduce((text, name) => `${text}${name}:${members.get(name)},`, "{")}}`;
    }
    const start = this.at;
    this.skipValue(0);
    const text = this.bytes.toString("utf8", start, this.at);
    if (byte !== QUOTE) return canonicalNumber(text);
    return this.escaped ? JSON.stringify(JSON.parse(text)) : text;
  }
}

/** Only repeated names let equal texts differ in their number of values. */
const REPEATED_VALUES_MAX = 10_000;

/** Whether two valid JSON texts are the same value, as a patch's `test` means it. The time goes by the size of `expected`. */
export function isSameJson(found: Buffer, expected: Buffer): boolean {
  if (found.equals(expected)) return true;
  const wanted = new Canonicalizer(expected);
  const text = wanted.value();
  try {
    return text === new Canonicalizer(found, wanted.values + REPEATED_VALUES_MAX).value();
  } catch (error) {
    if (error instanceof TooManyValues) return false;
    throw error;
  }
}
