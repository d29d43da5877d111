import { JSON_DEPTH_MAX } from "../limits.ts";
import { isSameJson } from "./equality.ts";
import { type Container, type Item, isItem, NO_BYTES, type Node, Outliner, piecesOf, Refusal } from "./outline.ts";
import { parseEnvelope, RawEnvelope } from "./parse.ts";
import type { PatchOperation } from "./patch-operations.ts";
import { OPEN_ARRAY, OPEN_OBJECT, Scanner } from "./scan.ts";

/** Applies a JSON Patch to bytes. What it does not touch, and the values that it brings, stay exact. */

export interface Patched {
  bytes: Buffer;
  root: Node;
}

export interface PatchFault {
  fault: Refusal["fault"];
  /** It quotes no path and no value, since those may hold credentials. */
  detail: string;
}

/** In bytes. */
export interface PatchWork {
  /** The sizes of what was patched, and of the results. */
  passed: number;
  /** What operations copied, tested or moved deeper. It has a limit, since a few bytes can ask for much of it. */
  copied: number;
}

/** The members that the store looks at in an envelope. */
const ENVELOPE_MEMBERS = ["v", "seq", "state", "kind"];
/** The patches of one command may copy, test and move deeper this many times the limit of a result. */
const WORK_FACTOR = 4;
const INDEX = /^(0|[1-9]\d{0,9})$/;

const missing = (field: string): Refusal => new Refusal("conflict", `has a "${field}" that is not there`);
const sizeOf = (pieces: readonly Buffer[]): number => pieces.reduce((sum, { length }) => sum + length, 0);

class Patcher {
  /** The root, as the item of nothing. */
  readonly top: Item;
  readonly outliner: Outliner;

  constructor(
    json: Buffer,
    operations: readonly PatchOperation[],
    private readonly bytesMax: number,
    private readonly work: PatchWork,
  ) {
    const names = new Set<string>();
    for (const { path, from = [] } of operations) for (const token of [...path, ...from]) names.add(token);
    this.outliner = new Outliner(json, names);
    const scanner = new Scanner(json);
    scanner.peek();
    let end = json.length;
    while ((json[end - 1] as number) <= 0x20) end--;
    this.top = {
      before: json.subarray(0, scanner.at),
      value: json.subarray(scanner.at, end),
      after: json.subarray(end),
    };
  }

  apply({ op, path, from = [], value = NO_BYTES }: PatchOperation): void {
    if (op === "add") this.#add(path, this.#fitting(value, path));
    else if (op === "replace") this.#itemAt(path, "path").value = this.#fitting(value, path);
    else if (op === "remove") this.#remove(path, "path");
    else if (op === "copy") this.#add(path, this.#fitting(this.#bytesOf(this.#itemAt(from, "from").value), path));
    else if (op === "move") this.#move(from, path);
    else if (!isSameJson(this.#bytesOf(this.#itemAt(path, "path").value), value))
      throw new Refusal("conflict", "is a test that failed");
  }

  #move(from: string[], path: string[]): void {
    if (from.length === path.length && from.every((token, at) => token === path[at])) {
      this.#itemAt(from, "from");
      return;
    }
    const moved = this.#remove(from, "from");
    this.#add(path, path.length > from.length ? this.#fitting(this.#bytesOf(moved), path) : moved);
  }

  #bytesOf(node: Node): Buffer {
    const pieces = piecesOf(node);
    this.work.copied += sizeOf(pieces);
    if (this.work.copied > WORK_FACTOR * this.bytesMax)
      throw new Refusal(
        "too_large",
        `brings what its request copies, moves and tests to over ${WORK_FACTOR * this.bytesMax} bytes. Send less at a time`,
      );
    return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
  }

  #fitting(value: Buffer, path: string[]): Buffer {
    // Each level takes two bytes.
    if (path.length + value.length / 2 <= JSON_DEPTH_MAX) return value;
    try {
      new Scanner(value).skipValue(path.length);
      return value;
    } catch {
      throw new Refusal("bad_request", `would nest the result more than ${JSON_DEPTH_MAX} levels deep`);
    }
  }

  /** Where the item that a token names is among a container's parts. Of a name that is there twice, the last counts. */
  #placeIn(container: Container, token: string): number {
    if (!container.isArray) return container.parts.findLastIndex((part) => isItem(part) && part.name === token);
    if (token === "-") return container.parts.length;
    return INDEX.test(token) ? this.outliner.placeOf(container, Number(token)) : -1;
  }

  #opened(item: Item, field: string): Container {
    const container = this.outliner.open(item.value, item === this.top ? ENVELOPE_MEMBERS : []);
    if (!container) throw missing(field);
    item.value = container;
    return container;
  }

  #itemAt(path: string[], field: string): Item {
    return path.reduce((item, token) => {
      const container = this.#opened(item, field);
      const found = container.parts[this.#placeIn(container, token)];
      if (!found) throw missing(field);
      return found as Item;
    }, this.top);
  }

  #add(path: string[], value: Node): void {
    const token = path.at(-1);
    if (token === undefined) {
      // It may have been opened without regard to the members of an envelope.
      this.top.value = Buffer.isBuffer(value) ? value : this.#bytesOf(value);
      return;
    }
    const container = this.#opened(this.#itemAt(path.slice(0, -1), "path"), "path");
    const { parts, isArray } = container;
    const at = this.#placeIn(container, token);
    if (isArray && at < 0) throw missing("path");
    if (isArray) parts.splice(at, 0, { before: NO_BYTES, value, after: NO_BYTES });
    else if (at >= 0) (parts[at] as Item).value = value;
    else parts.push({ name: token, before: Buffer.from(`${JSON.stringify(token)}:`), value, after: NO_BYTES });
  }

  #remove(path: string[], field: string): Node {
    const removed = this.#itemAt(path, field);
    const container = this.#itemAt(path.slice(0, -1), field).value as Container;
    const { parts } = container;
    if (container.isArray) parts.splice(parts.indexOf(removed), 1);
    else container.parts = parts.filter((part) => !isItem(part) || part.name !== removed.name);
    return removed.value;
  }
}

/** `json` must be valid. A result over `bytesMax` is refused before it is built. */
export function applyPatch(
  json: Buffer,
  operations: readonly PatchOperation[],
  bytesMax: number,
  work: PatchWork = { passed: 0, copied: 0 },
): Patched | PatchFault {
  const patcher = new Patcher(json, operations, bytesMax, work);
  work.passed += json.length;
  let [index, root]: [number, Node | undefined] = [0, undefined];
  try {
    for (; index < operations.length; index++) patcher.apply(operations[index] as PatchOperation);
    root = patcher.outliner.open(patcher.top.value, ENVELOPE_MEMBERS);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return {
      fault: error.fault,
      detail: `${index < operations.length ? `Operation ${index} of the` : "The"} patch ${error.why}.`,
    };
  }
  const { before, value, after } = patcher.top;
  const pieces = [...piecesOf(value, [before]), after];
  const size = sizeOf(pieces);
  if (size > bytesMax)
    return {
      fault: "too_large",
      detail: `The patch's result would have ${size} bytes, and the limit is ${bytesMax}. Split it up.`,
    };
  work.passed += size;
  const bytes = Buffer.concat(pieces, size);
  patcher.outliner.noteLandmarks(bytes, pieces);
  return { bytes, root: root ?? value };
}

/** A patch's result as an envelope, or how it fails to be one. It looks at the top level alone. */
export function envelopeOf({ bytes, root }: Patched): RawEnvelope | string {
  if (Buffer.isBuffer(root) || root.isArray) return "is not an envelope, which is an object";
  // What a container holds says nothing about the envelope.
  const shallow = (value: Node): Buffer =>
    Buffer.isBuffer(value) && value[0] !== OPEN_ARRAY && value[0] !== OPEN_OBJECT ? value : EMPTY_OBJECT;
  const parts = root.parts
    .filter(isItem)
    .filter(({ name }) => ENVELOPE_MEMBERS.includes(name as string))
    .map((item) => ({ ...item, value: shallow(item.value) }));
  try {
    return new RawEnvelope(bytes, parseEnvelope(Buffer.concat(piecesOf({ ...root, parts }))).members);
  } catch {
    return 'has "v", "seq" or "state" twice';
  }
}

const EMPTY_OBJECT = Buffer.from("{}");
