import { getOrCreate } from "@statekeel/base";
import { BACKSLASH, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, QUOTE, Scanner } from "./scan.ts";

/** A value of this size is passed over once, however many of the containers around it are opened. */
const REMEMBERED_BYTES_MIN = 512;

/** The lengths of the large values that were passed over, by their memory and their place in it. */
export type Lengths = Map<ArrayBufferLike, Map<number, number>>;

/** Passes over JSON that is known to be valid. */
export class Skipper extends Scanner {
  readonly #lengths: Map<number, number>;

  constructor(bytes: Buffer, lengths: Lengths) {
    super(bytes);
    this.#lengths = getOrCreate(lengths, bytes.buffer, () => new Map());
  }

  name(): string {
    const name = this.string();
    this.skipColon();
    return name;
  }

  pass(): void {
    const { bytes } = this;
    const start = this.at;
    const known = this.#lengths.get(bytes.byteOffset + start);
    if (known) this.at += known;
    else if (bytes[start] === OPEN_ARRAY || bytes[start] === OPEN_OBJECT) this.#passContainer();
    else this.skipValue(0);
  }

  #passContainer(): void {
    const { bytes } = this;
    const starts: number[] = [];
    let { at } = this;
    do {
      const byte = bytes[at++] as number;
      if (byte === QUOTE) {
        at = endOfString(bytes, at);
      } else if ((byte | 0x20) === OPEN_OBJECT) {
        starts.push(at - 1);
      } else if ((byte | 0x20) === CLOSE_OBJECT) {
        const start = starts.pop() as number;
        if (at - start >= REMEMBERED_BYTES_MIN && starts.length < REMEMBERED_DEPTH_MAX)
          this.#lengths.set(bytes.byteOffset + start, at - start);
      }
    } while (starts.length > 0);
    this.at = at;
  }
}

/** Bounds what is remembered of deeply nested JSON. Deeper levels are passed over again when they are reached. */
const REMEMBERED_DEPTH_MAX = 32;
/** Beyond this, the native search for a quote is worth its call. */
const SHORT_STRING_BYTES = 40;

function endOfString(bytes: Buffer, start: number): number {
  let at = start;
  for (;;) {
    for (const end = at + SHORT_STRING_BYTES; at < end; ) {
      const byte = bytes[at++];
      if (byte === QUOTE) return at;
      if (byte === BACKSLASH) at++;
    }
    const quote = bytes.indexOf(QUOTE, at);
    let escapes = 0;
    while (quote - escapes > at && bytes[quote - escapes - 1] === BACKSLASH) escapes++;
    at = quote + 1;
    if (escapes % 2 === 0) return at;
  }
}
