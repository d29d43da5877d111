import { KIB } from "../limits.ts";
import { OPEN_ARRAY, OPEN_OBJECT } from "./scan.ts";
import { type Lengths, Skipper } from "./skipper.ts";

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
  /** Undefined for all of an array that has only been appended to, and so not been read. */
  count: number | undefined;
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
export const isItem = (part: Item | Run): part is Item => "value" in part;

/**
 * Where the large containers are in each result. A value that grows is patched again and again in the same few
 * places, and the next patch then need not pass over all the rest.
 */
const LANDMARKS = new WeakMap<Buffer, [place: number, length: number][]>();
const LANDMARK_BYTES_MIN = 2 * KIB;
const LANDMARKS_MAX = 64;

export class Outliner {
  readonly #lengths: Lengths = new Map();
  /** The large containers of the source that are known, as places in its memory, with their lengths. */
  readonly #landmarks: Map<number, number>;

  /** Only the members that have one of these `names` can be found later. */
  constructor(
    private readonly source: Buffer,
    private readonly names: ReadonlySet<string>,
  ) {
    this.#landmarks = new Map(LANDMARKS.get(source));
    this.#lengths.set(source.buffer, new Map(this.#landmarks));
  }

  /** Undefined for a value that holds no others. If it is opened now, members with the names `also` can be found too. */
  open(node: Node, also: readonly string[]): Container | undefined {
    if (!Buffer.isBuffer(node)) return node;
    const isArray = node[0] === OPEN_ARRAY;
    if (!isArray && node[0] !== OPEN_OBJECT) return undefined;
    const inside = node.subarray(1, -1);
    if (isArray && inside.some((byte) => byte > 0x20))
      return { isArray, parts: [{ bytes: inside, count: undefined }], blank: NO_BYTES };
    const parts = this.#split(
      inside,
      isArray,
      (name) => typeof name === "string" && (this.names.has(name) || also.includes(name)),
    );
    return { isArray, parts, blank: parts.length > 0 ? NO_BYTES : inside };
  }

  /** Where in an array's parts its item number `index` is, or their number if that is its length. Else -1. */
  placeOf({ parts }: Container, index: number): number {
    const [first] = parts;
    if (first && !isItem(first) && first.count === undefined)
      parts.splice(0, 1, ...this.#split(first.bytes, true, () => false));
    let rest = index;
    for (let at = 0; at < parts.length; at++) {
      const part = parts[at] as Item | Run;
      const count = isItem(part) ? 1 : (part.count as number);
      if (rest < count) {
        if (isItem(part)) return at;
        parts.splice(at, 1, ...this.#split(part.bytes, true, (place) => place === rest));
        return rest > 0 ? at + 1 : at;
      }
      rest -= count;
    }
    return rest === 0 ? parts.length : -1;
  }

  /** Notes, for the next patch, where the landmarks are in a result that was joined from these pieces. */
  noteLandmarks(result: Buffer, pieces: readonly Buffer[]): void {
    if (result.length < LANDMARK_BYTES_MIN) return;
    const moved: [number, number][] = [];
    const opened: number[] = [];
    let at = result.byteOffset;
    for (const piece of pieces) {
      if (piece === BRACKETS[0] || piece === BRACKETS[2]) opened.push(at);
      const start = piece === BRACKETS[1] || piece === BRACKETS[3] ? (opened.pop() as number) : at;
      if (at - start >= LANDMARK_BYTES_MIN) moved.push([start, at + 1 - start]);
      if (piece.length >= LANDMARK_BYTES_MIN && piece.buffer === this.source.buffer) {
        for (const [place, length] of this.#landmarks) {
          const within = place - piece.byteOffset;
          if (within >= 0 && within + length <= piece.length) moved.push([at + within, length]);
        }
      }
      at += piece.length;
    }
    LANDMARKS.set(result, moved.slice(-LANDMARKS_MAX));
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
      if (
        valueEnd - valueAt >= LANDMARK_BYTES_MIN &&
        bytes.buffer === this.source.buffer &&
        this.#landmarks.size < LANDMARKS_MAX
      )
        this.#landmarks.set(bytes.byteOffset + valueAt, valueEnd - valueAt);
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
