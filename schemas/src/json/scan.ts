import { JSON_DEPTH_MAX } from "../limits.ts";
import { Problem } from "../problem.ts";

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const COLON = 0x3a;
export const BACKSLASH = 0x5c;

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) set[byte] = 1;
  return set;
}

const SPACE = byteSet(" \t\r\n");
const DIGIT = byteSet("0123456789");
const HEX = byteSet("0123456789abcdefABCDEF");
const ESCAPE = byteSet('"\\/bfnrt');
const WORDS = ["true", "false", "null"].map((word) => Buffer.from(word));

/**
 * Checks JSON's grammar over bytes and builds nothing, so a payload costs one pass and no copy.
 * Errors give a position and never quote the input, which may hold credentials.
 */
export class Scanner {
  at = 0;
  /** Whether the string last skipped had an escape. */
  escaped = false;
  private readonly words: DataView;

  constructor(readonly bytes: Buffer) {
    this.words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  fail(expected: string): never {
    const found = this.at < this.bytes.length ? `at byte ${this.at}` : "but it ends there";
    throw new Problem("bad_request", `The body is not valid JSON: expected ${expected} ${found}.`);
  }

  /** Skips white space, and returns the byte after it, or -1 at the end. */
  peek(): number {
    const bytes = this.bytes;
    while (this.at < bytes.length) {
      const byte = bytes[this.at] as number;
      if (SPACE[byte] === 0) return byte;
      this.at++;
    }
    return -1;
  }

  /** Enters an object or an array, and says whether it has a first item. */
  open(close: number, depth: number): boolean {
    if (depth >= JSON_DEPTH_MAX) {
      throw new Problem("bad_request", `The body is nested more than ${JSON_DEPTH_MAX} levels deep. Flatten it.`);
    }
    this.at++;
    if (this.peek() !== close) return true;
    this.at++;
    return false;
  }

  /** After an item, says whether another follows. */
  more(close: number): boolean {
    const byte = this.peek();
    if (byte !== COMMA && byte !== close) this.fail(`"," or "${String.fromCharCode(close)}"`);
    this.at++;
    return byte === COMMA;
  }

  toName(): void {
    if (this.peek() !== QUOTE) this.fail("a member name in double quotes");
  }

  skipColon(): void {
    if (this.peek() !== COLON) this.fail('":"');
    this.at++;
  }

  skipValue(depth: number): void {
    const byte = this.peek();
    if (byte === QUOTE) {
      this.skipString();
    } else if (byte === OPEN_OBJECT) {
      for (let more = this.open(CLOSE_OBJECT, depth); more; more = this.more(CLOSE_OBJECT)) {
        this.toName();
        this.skipString();
        this.skipColon();
        this.skipValue(depth + 1);
      }
    } else if (byte === OPEN_ARRAY) {
      for (let more = this.open(CLOSE_ARRAY, depth); more; more = this.more(CLOSE_ARRAY)) this.skipValue(depth + 1);
    } else if (byte === 0x2d || DIGIT[byte] === 1) {
      this.skipNumber();
    } else {
      this.skipWord(byte);
    }
  }

  skipString(): void {
    const { bytes, words } = this;
    const end = bytes.length;
    let at = this.at + 1;
    this.escaped = false;
    for (;;) {
      // Four bytes at a time, while none is a quote, a backslash or a control character.
      for (; at + 4 <= end; at += 4) {
        const word = words.getInt32(at, true);
        const special = ((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101);
        if ((special & ~word & 0x80808080) !== 0) break;
      }
      let byte = at < end ? (bytes[at] as number) : -1;
      while (byte >= 0x20 && byte !== QUOTE && byte !== BACKSLASH) byte = ++at < end ? (bytes[at] as number) : -1;
      this.at = at;
      if (byte === QUOTE) break;
      if (byte !== BACKSLASH) this.fail("a closing quote (control characters need an escape)");
      this.escaped = true;
      at += this.escapeLength(at);
    }
    this.at++;
  }

  string(): string {
    const start = this.at;
    this.skipString();
    return this.stringSince(start);
  }

  /** The string that was last skipped, which began at `start`. */
  protected stringSince(start: number): string {
    return this.escaped
      ? JSON.parse(this.bytes.toString("utf8", start, this.at))
      : this.bytes.toString("utf8", start + 1, this.at - 1);
  }

  private escapeLength(at: number): number {
    const kind = this.bytes[at + 1] ?? 0;
    if (ESCAPE[kind] === 1) return 2;
    let valid = kind === 0x75;
    for (let digit = 2; digit < 6; digit++) valid &&= HEX[this.bytes[at + digit] ?? 0] === 1;
    return valid ? 6 : this.fail("a valid escape");
  }

  private skipNumber(): void {
    this.take(0x2d);
    if (!this.take(0x30)) this.skipDigits();
    if (this.take(0x2e)) this.skipDigits();
    if (this.take(0x65) || this.take(0x45)) {
      if (!this.take(0x2b)) this.take(0x2d);
      this.skipDigits();
    }
  }

  private take(byte: number): boolean {
    if (this.bytes[this.at] !== byte) return false;
    this.at++;
    return true;
  }

  private skipDigits(): void {
    const start = this.at;
    while (DIGIT[this.bytes[this.at] ?? 0] === 1) this.at++;
    if (this.at === start) this.fail("a digit");
  }

  private skipWord(first: number): void {
    const word = WORDS.find((candidate) => candidate[0] === first) ?? this.fail("a value");
    for (const byte of word) if (!this.take(byte)) this.fail("true, false or null");
  }
}
