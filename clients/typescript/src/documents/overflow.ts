import { hash } from "node:crypto";
import { isContainer, isSame, type Members, sizeOf, valueAt, withValueAt } from "./tree.ts";

/**
 * A document may outgrow an envelope. Its largest parts are then cut out, and their text is stored apart, in pieces.
 * docs/client.md has the format, which every later version must read.
 */

export interface Piece {
  sha256: string;
  /** Where its adapter needs more than the hash to find it. */
  seq?: number;
}

/** The value at a path, which leaves null there; or with `count`, the first items of the list there. */
interface Cut {
  path: string[];
  count?: number;
}

export interface StoredPart extends Cut {
  pieces: Piece[];
}

export interface Part extends StoredPart {
  value: unknown;
  /** About the size of its text. */
  bytes: number;
}

export interface PieceWriter {
  put(text: string, sha256: string): Promise<Piece>;
  /** The parts that an earlier attempt of the same write has stored. */
  spare?: readonly Part[];
}

export interface PieceReader {
  /** Undefined if it is gone. */
  get(piece: Piece): Promise<unknown>;
}

export class MissingPieceError extends Error {}

const READ_AT_ONCE = 4;

function partAt(tree: unknown, { path, count }: Cut): unknown {
  const found = valueAt(tree, path);
  return count === undefined ? found : Array.isArray(found) ? found.slice(0, count) : undefined;
}

function without(tree: unknown, { path, count }: Cut): unknown {
  return withValueAt(tree, path, count === undefined ? null : (valueAt(tree, path) as unknown[]).slice(count));
}

/** The smallest thing that is still large, so that what changes around it leaves it alone. */
function chooseCut(node: unknown, path: string[], bytesMax: number): Cut {
  if (!isContainer(node)) return { path };
  let heaviest = { step: "", size: 0 };
  for (const [step, child] of Object.entries(node)) {
    const size = sizeOf(child);
    if (size > heaviest.size) heaviest = { step, size };
  }
  if (heaviest.size >= bytesMax / 16) return chooseCut(node[heaviest.step], [...path, heaviest.step], bytesMax);
  if (!Array.isArray(node)) return { path };
  let size = 0;
  const count = node.findIndex((item) => {
    size += sizeOf(item) + 1;
    return size > pieceBytes(bytesMax);
  });
  return { path, count: count < 0 ? node.length : count };
}

/** Escaping may double a piece, and it must then still fit in twice a document's size. */
const pieceBytes = (bytesMax: number): number => Math.floor(bytesMax * 0.9);

async function store(
  value: unknown,
  bytesMax: number,
  pieces: PieceWriter,
  known: Map<string, Piece>,
): Promise<Piece[]> {
  const bytes = Buffer.from(JSON.stringify(value));
  const stored: Piece[] = [];
  for (let [start, end] = [0, 0]; start < bytes.length; start = end) {
    end = Math.min(bytes.length, start + pieceBytes(bytesMax));
    // Not inside a character.
    while (((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
    const sha256 = hash("sha256", bytes.subarray(start, end));
    const piece = known.get(sha256) ?? (await pieces.put(bytes.toString("utf8", start, end), sha256));
    known.set(sha256, piece);
    stored.push(piece);
  }
  return stored;
}

export const piecesOf = (parts: readonly StoredPart[]): Piece[] => parts.flatMap((part) => part.pieces);

/** Cuts parts out until the rest fits, and stores them. Those that are among the parts stored `before` are not stored again. */
export async function cutParts(
  tree: Members,
  before: readonly Part[],
  bytesMax: number,
  pieces: PieceWriter,
): Promise<{ rest: Members; parts: Part[] }> {
  let rest: unknown = tree;
  const parts: Part[] = [];
  for (const part of before) {
    if (!isSame(partAt(rest, part), part.value)) continue;
    parts.push(part);
    rest = without(rest, part);
  }
  const known = new Map(piecesOf(before).map((piece) => [piece.sha256, piece]));
  // Well below the limit, so that it is long before the next cut.
  for (let sizeMax = bytesMax; sizeOf(rest) > sizeMax; sizeMax = bytesMax / 2) {
    const cut = chooseCut(rest, [], bytesMax);
    const value = partAt(rest, cut);
    const moved = before.find((part) => isSame(value, part.value));
    parts.push({
      ...cut,
      value,
      bytes: sizeOf(value),
      pieces: moved?.pieces ?? (await store(value, bytesMax, pieces, known)),
    });
    rest = without(rest, cut);
  }
  return { rest: rest as Members, parts };
}

async function fetchValue(
  { pieces: wanted }: StoredPart,
  pieces: PieceReader,
): Promise<Pick<Part, "value" | "bytes">> {
  let text = "";
  for (const piece of wanted) {
    const found = await pieces.get(piece);
    if (typeof found !== "string" || hash("sha256", found) !== piece.sha256) throw new MissingPieceError();
    text += found;
  }
  return { value: JSON.parse(text), bytes: text.length };
}

/** Puts the parts back. Those that the version `before` had too are not fetched again. */
export async function restoreParts(
  rest: Members,
  stored: readonly StoredPart[],
  before: readonly Part[],
  pieces: PieceReader,
): Promise<{ tree: Members; parts: Part[] }> {
  const nameOf = (part: StoredPart): string => part.pieces.map(({ sha256 }) => sha256).join();
  const known = new Map(before.map((part) => [nameOf(part), { value: part.value, bytes: part.bytes }]));
  const parts: Part[] = [];
  for (let at = 0; at < stored.length; at += READ_AT_ONCE) {
    const withValue = async (part: StoredPart): Promise<Part> => ({
      ...part,
      ...(known.get(nameOf(part)) ?? (await fetchValue(part, pieces))),
    });
    parts.push(...(await Promise.all(stored.slice(at, at + READ_AT_ONCE).map(withValue))));
  }
  const tree = parts.reduceRight<unknown>(
    (whole, { path, count, value }) =>
      withValueAt(whole, path, count === undefined ? value : (value as unknown[]).concat(valueAt(whole, path))),
    rest,
  );
  return { tree: tree as Members, parts };
}
