/** A `number`, or a `bigint` where a number would lose digits. Either may be sent. */
export type Integer = number | bigint;

/** Stands in a string for what `JSON` cannot carry. It is random and never sent, so no data can hold it. */
const PLACEHOLDER = `${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
const PLACEHOLDERS = new RegExp(`"${PLACEHOLDER}(\\d+)"`, "g");
const CHECKED = Symbol("checked");

/** The texts that were replaced by placeholders, while `stringifyJson` runs. */
let replaced: string[] | undefined;

function placeholderFor(text: string): string {
  if (!replaced) throw new TypeError("JSON.stringify cannot keep a RawJson's bytes. Use stringifyJson.");
  return PLACEHOLDER + (replaced.push(text) - 1);
}

/** JSON as its exact bytes. Send one wherever an envelope or a document goes; `raw: true` gets them back. */
export class RawJson {
  readonly text: string;

  constructor(json: string | Uint8Array, checked?: typeof CHECKED) {
    this.text = typeof json === "string" ? json : new TextDecoder("utf-8", { fatal: true }).decode(json);
    if (checked === CHECKED) return;
    try {
      JSON.parse(this.text);
    } catch (error) {
      // The parser's own message quotes the text, which may hold credentials.
      throw new SyntaxError(
        `It is not one JSON value${/ at position \d+/.exec((error as Error).message)?.[0] ?? ""}.`,
      );
    }
    if (!this.text.isWellFormed())
      throw new SyntaxError("It has a lone surrogate, which UTF-8 cannot carry. Escape it.");
  }

  get bytes(): Buffer {
    return Buffer.from(this.text);
  }

  toJSON(): string {
    return placeholderFor(this.text);
  }
}

/** For text that is known to be one JSON value. */
export function trustedJson(text: string): RawJson {
  return new RawJson(text, CHECKED);
}

/** Like `JSON.stringify`, but exact for `bigint` and `RawJson`. */
export function stringifyJson(value: unknown): string {
  const outer = replaced;
  const exact: string[] = [];
  replaced = exact;
  let text: string;
  try {
    text = JSON.stringify(value);
  } catch {
    // A replacer is several times slower, and only a bigint needs one.
    text = JSON.stringify(value, (_name, item) => (typeof item === "bigint" ? placeholderFor(String(item)) : item));
  } finally {
    replaced = outer;
  }
  return exact.length === 0 ? text : text.replace(PLACEHOLDERS, (_, at) => exact[at] as string);
}

/** Where each token of valid JSON begins and ends. */
export function* tokensOf(text: string): Generator<[start: number, end: number]> {
  const token = /["{}[\]:,]|[^\s"{}[\]:,]+/g;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    // One pattern for a whole string would run out of stack on a long one with many escapes.
    for (let open = found[0] === '"'; open; ) {
      const quote = text.indexOf('"', token.lastIndex);
      let before = quote;
      while (text[before - 1] === "\\") before--;
      token.lastIndex = quote < 0 ? text.length : quote + 1;
      open = quote >= 0 && (quote - before) % 2 === 1;
    }
    yield [found.index, token.lastIndex];
  }
}

const LONG_DIGITS = /\d{16}/;
/** A longer one would take `BigInt` seconds. */
const LONG_INTEGER = /^-?[1-9]\d{15,999}$/;

/**
 * Like `JSON.parse`, but an integer beyond 2^53 becomes a `bigint`. With `raw`, an object named `state`
 * and anything named `document` become `RawJson`.
 */
export function parseJson(text: string, raw = false): unknown {
  if (!raw && !LONG_DIGITS.test(text)) return JSON.parse(text);
  const exact: unknown[] = [];
  let rest = "";
  let copied = 0;
  const replace = (start: number, end: number, value: unknown): void => {
    rest += `${text.slice(copied, start)}"${PLACEHOLDER}${exact.push(value) - 1}"`;
    copied = end;
  };
  let [name, previous, payloadAt, depth] = ["", "", -1, 0];
  for (const [start, end] of tokensOf(text)) {
    const token = text.slice(start, end);
    const opensPayload =
      raw && previous === ":" && (name === '"document"' || (name === '"state"' && token === "{"));
    if (payloadAt < 0 && opensPayload) payloadAt = start;
    if (payloadAt >= 0) {
      if (token === "{" || token === "[") depth++;
      else if (token === "}" || token === "]") depth--;
      if (depth === 0) {
        replace(payloadAt, end, trustedJson(text.slice(payloadAt, end)));
        payloadAt = -1;
      }
    } else if (LONG_INTEGER.test(token) && !Number.isSafeInteger(Number(token))) {
      replace(start, end, BigInt(token));
    }
    [name, previous] = [previous, token];
  }
  if (exact.length === 0) return JSON.parse(text);
  return JSON.parse(rest + text.slice(copied), (_name, value) =>
    typeof value === "string" && value.startsWith(PLACEHOLDER)
      ? exact[Number(value.slice(PLACEHOLDER.length))]
      : value,
  );
}
