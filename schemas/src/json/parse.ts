import { isUtf8 } from "node:buffer";
import { OPERATIONS_PER_REQUEST_MAX } from "../limits.ts";
import { Problem, quoted } from "../problem.ts";
import { RawPatch } from "./patch-operations.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, QUOTE, Scanner } from "./scan.ts";

/** JSON that is kept as its bytes, and written out again unchanged. */
export class RawJson {
  constructor(readonly bytes: Buffer) {}
}

/** An envelope's bytes, with the few members that the store looks at. */
export class RawEnvelope extends RawJson {
  constructor(
    bytes: Buffer,
    readonly members: EnvelopeMembers,
  ) {
    super(bytes);
  }
}

/** A member that is there has a value: its own if that is a number or null, else `true`. */
export interface EnvelopeMembers {
  v?: unknown;
  seq?: unknown;
  state?: unknown;
  /** Only if it is a string that could be a segment of a key. */
  kind?: string;
}

/** Values outside payloads. A full batch has a tenth of this. */
const VALUES_MAX = 100_000;
const KIND_LENGTH_MAX = 256;
/** Longer literals are out of every range, and `BigInt` would take seconds over a huge one. */
const INTEGER_LITERAL = /^(-?\d{1,30})(?:\.0{1,30})?$/;

/** ASCII member names by a cheap hash. The same few recur in every request, and decoding one costs more than comparing. */
const recentNames: (string | undefined)[] = Array.from({ length: 256 });

class Parser extends Scanner {
  #values = 0;

  value(depth: number): unknown {
    this.#count();
    const byte = this.peek();
    if (byte === QUOTE) return this.string();
    if (byte === OPEN_OBJECT) return this.#object(depth);
    if (byte !== OPEN_ARRAY) return this.#scalar();
    const items = [];
    for (let more = this.open(CLOSE_ARRAY, depth); more; more = this.more(CLOSE_ARRAY)) {
      items.push(this.value(depth + 1));
    }
    return items;
  }

  /** Checks an envelope, and notes its members. Its nesting counts from itself, whatever carries it. */
  envelopeMembers(): EnvelopeMembers {
    const members: EnvelopeMembers = {};
    for (let more = this.open(CLOSE_OBJECT, 0); more; more = this.more(CLOSE_OBJECT)) {
      const name = this.#name();
      if (name === "kind" && this.peek() === QUOTE) {
        const kind = this.string();
        if (kind.length <= KIND_LENGTH_MAX && kind.isWellFormed()) members.kind = kind;
        continue;
      }
      if (name !== "v" && name !== "seq" && name !== "state") {
        this.skipValue(1);
        continue;
      }
      if (members[name] !== undefined) throw repeated(name, "The envelope");
      const byte = this.peek();
      if (byte === QUOTE || byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        this.skipValue(1);
        members[name] = true;
      } else {
        members[name] = this.#scalar();
      }
    }
    return members;
  }

  patch(): RawPatch {
    const items: RawPatch["items"][number][] = [];
    for (let more = this.open(CLOSE_ARRAY, 0); more; more = this.more(CLOSE_ARRAY)) {
      if (items.length === OPERATIONS_PER_REQUEST_MAX)
        throw new Problem("bad_request", `A patch may have ${OPERATIONS_PER_REQUEST_MAX} operations. Split it up.`);
      this.#count();
      items.push(this.peek() === OPEN_OBJECT ? this.#patchItem() : this.#skipped());
    }
    return new RawPatch(items);
  }

  finish(): void {
    if (this.peek() !== -1) this.fail("the end of the body");
  }

  #count(): void {
    if (++this.#values > VALUES_MAX)
      throw new Problem("bad_request", `The body has more than ${VALUES_MAX} values outside its envelopes.`);
  }

  #skipped(): null {
    this.skipValue(0);
    return null;
  }

  /** RFC 6902 has other members ignored. */
  #patchItem(): RawPatch["items"][number] {
    const item: RawPatch["items"][number] = {};
    for (let more = this.open(CLOSE_OBJECT, 0); more; more = this.more(CLOSE_OBJECT)) {
      const name = this.#name();
      if (Object.hasOwn(item, name)) throw repeated(name, "An operation of the patch");
      const [byte, start] = [this.peek(), this.at];
      if (name === "op" || name === "path" || name === "from")
        item[name] = byte === QUOTE ? this.string() : this.#skipped();
      else this.skipValue(0);
      if (name === "value") item.value = this.bytes.subarray(start, this.at);
    }
    return item;
  }

  #object(depth: number): Record<string, unknown> {
    const object: Record<string, unknown> = {};
    for (let more = this.open(CLOSE_OBJECT, depth); more; more = this.more(CLOSE_OBJECT)) {
      const name = this.#name();
      if (Object.hasOwn(object, name)) throw repeated(name, "The body");
      if (name === "__proto__") throw new Problem("bad_request", 'Unknown field "__proto__". Remove it.');
      object[name] = this.#member(name, depth + 1);
    }
    return object;
  }

  #member(name: string, depth: number): unknown {
    const byte = this.peek();
    const start = this.at;
    if (name === "patch" && byte === OPEN_ARRAY) return this.patch();
    if ((name === "state" || name === "initial") && byte === OPEN_OBJECT) {
      const members = this.envelopeMembers();
      return new RawEnvelope(this.#since(start), members);
    }
    if (name !== "document") return this.value(depth);
    this.skipValue(0);
    return new RawJson(this.#since(start));
  }

  /** A small part is copied, or keeping it would keep the whole body in memory. */
  #since(start: number): Buffer {
    const part = this.bytes.subarray(start, this.at);
    return part.length * 2 + 1024 < this.bytes.length ? Buffer.from(part) : part;
  }

  #name(): string {
    this.toName();
    const { bytes, at: start } = this;
    this.skipString();
    const length = this.at - start - 2;
    const slot =
      (length * 31 +
        (bytes[start + 1] as number) * 7 +
        (bytes[this.at - 2] as number) * 13 +
        (bytes[start + (length >> 1)] as number)) &
      0xff;
    let name = recentNames[slot] ?? "";
    let known = name.length === length && !this.escaped;
    for (let at = 0; known && at < length; at++) known = name.charCodeAt(at) === bytes[start + 1 + at];
    if (!known) {
      name = this.stringSince(start);
      if (length < 32 && name.length === length) recentNames[slot] = name;
    }
    this.skipColon();
    return name;
  }

  #scalar(): unknown {
    const start = this.at;
    this.skipValue(0);
    let small = this.at - start < 16 ? 0 : Number.NaN;
    for (let at = start; at < this.at && small >= 0; at++) {
      const digit = (this.bytes[at] as number) - 0x30;
      small = digit >= 0 && digit <= 9 ? small * 10 + digit : Number.NaN;
    }
    if (small >= 0) return BigInt(small);
    const text = this.bytes.toString("latin1", start, this.at);
    const digits = INTEGER_LITERAL.exec(text)?.[1];
    return digits === undefined ? JSON.parse(text) : BigInt(digits);
  }
}

function repeated(name: string, where: string): Problem {
  return new Problem("bad_request", `${where} has the member ${quoted(name)} twice. Send it once.`);
}

function parserOf(body: Buffer): Parser {
  if (!isUtf8(body)) throw new Problem("bad_request", "The body is not valid UTF-8. Encode it as UTF-8.");
  const hasByteOrderMark = body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf;
  return new Parser(hasByteOrderMark ? body.subarray(3) : body);
}

/**
 * Reads a request. Integers become `bigint`s. An object named `state` or `initial` becomes a `RawEnvelope`,
 * an array named `patch` a `RawPatch`, and anything named `document` a `RawJson`, because `JSON.parse` would change what they hold.
 */
export function parseRequest(body: Buffer): unknown {
  const parser = parserOf(body);
  const value = parser.value(0);
  parser.finish();
  return value;
}

/** Reads a body that is an envelope and nothing else. */
export function parseEnvelope(body: Buffer): RawEnvelope {
  const parser = parserOf(body);
  if (parser.peek() !== OPEN_OBJECT) parser.fail("an envelope, which is an object,");
  const members = parser.envelopeMembers();
  parser.finish();
  return new RawEnvelope(parser.bytes, members);
}

/** Reads a body that is a patch and nothing else. */
export function parsePatch(body: Buffer): RawPatch {
  const parser = parserOf(body);
  if (parser.peek() !== OPEN_ARRAY) parser.fail("a patch, which is an array,");
  const patch = parser.patch();
  parser.finish();
  return patch;
}

/** Checks one value, and builds nothing. */
export function checkJson(bytes: Buffer): void {
  const parser = new Parser(bytes);
  parser.skipValue(0);
  parser.finish();
}
