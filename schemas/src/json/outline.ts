import { getOrCreate } from "@statekeel/base";
import { BACKSLASH, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, QUOTE, Scanner } from "./scan.ts";

/**
 * Valid JSON as a tree that is opened only where a patch needs it. All else stays runs of the original
 * bytes, so white space, numbers and the order of members survive.
 */

/** Why a patch cannot go on. */
export class Refusal {
  constructor(
    readonly fault: "conflict" | "bad_request" | "too_large",
    readonly why: string,
  ) {}
}

/** Bytes, until it is opened. */
export type Node = Buffer | Container;

export interface Item {
  /** Of a member of an object. */
  name?: string | undefined;
  /** The bytes between the comma and the value, and those between the value and the next comma. */
  before: Buffer;
  value: Node;
  after: Buffer;
}

/** Several items with the commas between them. */
interface Run {
  bytes: Buffer;
  count: number;
}

export interface Container {
  isArray: boolean;
  parts: (Item | Run)[];
  /** What was between the brackets, if that was no item. */
  blank: Buffer;
}

export const NO_BYTES: Buffer = Buffer.alloc(0);
const [SEPARATOR, ...BRACKETS] = [",", "{", "}", "[", "]"].map((text) => Buffer.from(text)) as [
  Buffer,
  ...Buffer[],
];
/** Each member that a patch may name takes memory of its own. */
const REPEATS_MAX = 1000;
/** An index is found by counting runs, and then opening one. */
const RUN_ITEMS_MAX = 256;
/** A value of this size is passed over once, however many of the containers around it are opened. */
const REMEMBERED_BYTES_MIN = 512;

export const isItem = (part: Item | Run): part is Item => "value" in part;

/** The lengths of the large values that were passed over, by their memory and their place in it. */
type Lengths = Map<ArrayBufferLike, Map<number, number>>;

/** Passes over JSON that is known to be valid. */
class Skipper extends Scanner {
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

export class Outliner {
  readonly #lengths: Lengths = new Map();

  /** Only the members that have one of these `names` can be found later. */
  constructor(private readonly names: ReadonlySet<string>) {}

  /** Undefined for a value that holds no others. If it is opened now, members with the names `also` can be found too. */
  open(node: Node, also: readonly string[]): Container | undefined {
    if (!Buffer.isBuffer(node)) return node;
    const isArray = node[0] === OPEN_ARRAY;
    if (!isArray && node[0] !== OPEN_OBJECT) return undefined;
    const inside = node.subarray(1, -1);
    const parts = this.#split(
      inside,
      isArray,
      (name) => typeof name === "string" && (this.names.has(name) || also.includes(name)),
    );
    return { isArray, parts, blank: parts.length > 0 ? NO_BYTES : inside };
  }

  /** Where in an array's parts its item number `index` is, or their number if that is its length. Else -1. */
  placeOf({ parts }: Container, index: number): number {
    let rest = index;
    for (let at = 0; at < parts.length; at++) {
      const part = parts[at] as Item | Run;
      const count = isItem(part) ? 1 : part.count;
      if (rest < count) {
        if (isItem(part)) return at;
        parts.splice(at, 1, ...this.#split(part.bytes, true, (place) => place === rest));
        return rest > 0 ? at + 1 : at;
      }
      rest -= count;
    }
    return rest === 0 ? parts.length : -1;
  }

  /** `isWanted` is given the name of each member, or the index of each item. */
  #split(bytes: Buffer, isArray: boolean, isWanted: (place: string | number) => boolean): Container["parts"] {
    const parts: Container["parts"] = [];
    const skipper = new Skipper(bytes, this.#lengths);
    let [runStart, count, index, wanted] = [0, 0, 0, 0];
    const endRun = (end: number): void => {
      if (count > 0) parts.push({ bytes: bytes.subarray(runStart, end), count });
      [runStart, count] = [end + 1, 0];
    };
    for (let start = 0; skipper.peek() >= 0; start = ++skipper.at) {
      const name = isArray ? undefined : skipper.name();
      skipper.peek();
      const valueAt = skipper.at;
      skipper.pass();
      const valueEnd = skipper.at;
      skipper.peek();
      if (isWanted(name ?? index++)) {
        if (++wanted > this.names.size + REPEATS_MAX)
          throw new Refusal(
            "bad_request",
            `meets an object that repeats its members' names over ${REPEATS_MAX} times`,
          );
        endRun(start - 1);
        const [before, after] = [bytes.subarray(start, valueAt), bytes.subarray(valueEnd, skipper.at)];
        parts.push({ name, before, value: bytes.subarray(valueAt, valueEnd), after });
        endRun(skipper.at);
      } else if (++count === RUN_ITEMS_MAX && isArray) {
        endRun(skipper.at);
      }
    }
    endRun(bytes.length);
    return parts;
  }
}

/** A node's bytes, in pieces. */
export function piecesOf(node: Node, pieces: Buffer[] = []): Buffer[] {
  if (Buffer.isBuffer(node)) {
    pieces.push(node);
    return pieces;
  }
  const brackets = node.isArray ? 2 : 0;
  pieces.push(BRACKETS[brackets] as Buffer, node.blank);
  for (const [at, part] of node.parts.entries()) {
    if (at > 0) pieces.push(SEPARATOR);
    pieces.push(isItem(part) ? part.before : part.bytes);
    if (isItem(part)) piecesOf(part.value, pieces).push(part.after);
  }
  pieces.push(BRACKETS[brackets + 1] as Buffer);
  return pieces;
}
