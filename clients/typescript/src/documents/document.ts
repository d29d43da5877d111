import { LRUCache } from "lru-cache";
import { StatekeelError } from "../errors.ts";
import { type RawJson, trustedJson } from "../json.ts";
import { patchBetween } from "./diff.ts";
import {
  cutParts,
  type Part,
  type PieceReader,
  type PieceWriter,
  restoreParts,
  type StoredPart,
} from "./overflow.ts";
import { type Members, sizeOf } from "./tree.ts";

const MIB = 1024 * 1024;

/** One version of something that an adapter keeps in an envelope or a task, and changes by patches. */
export interface Document<Tree> {
  tree: Tree;
  /** What the store has: the tree without its parts, and with their list as `overflow`. */
  stored: Members;
  /** No less than the size of that. */
  bytes: number;
  parts: readonly Part[];
}

export async function openDocument<Tree>(
  stored: Members,
  bytes: number,
  before: Document<Tree> | undefined,
  pieces: PieceReader,
): Promise<Document<Tree>> {
  if (!stored.overflow) return { tree: stored as Tree, stored, bytes, parts: [] };
  const { overflow, ...rest } = stored;
  const { tree, parts } = await restoreParts(rest, overflow as StoredPart[], before?.parts ?? [], pieces);
  return { tree: tree as Tree, stored, bytes, parts };
}

export interface Revised<Tree> {
  document: Document<Tree>;
  /** From the version before, or from anything if there is none. */
  patch: RawJson;
}

/** Under half of the store's usual limit for an envelope. */
const DOCUMENT_BYTES_MAX = 4 * MIB;
const DOCUMENT_BYTES_MIN = 4096;

/** Makes each next version of an adapter's documents. */
export class Reviser {
  #bytesMax = DOCUMENT_BYTES_MAX;

  /** `overflowing` has members for a document that has parts. */
  constructor(private readonly overflowing: Members = {}) {}

  /** Stores the pieces that `tree` needs, and then has `send` store the rest. A store with a lower limit gets smaller documents. */
  async write<Tree extends object, Result>(
    before: Document<Tree> | undefined,
    tree: Tree,
    pieces: PieceWriter,
    send: (revised: Revised<Tree>) => Promise<Result>,
  ): Promise<Result> {
    for (let bytesMax = this.#bytesMax; ; bytesMax /= 2) {
      try {
        const result = await send(await this.#revise(before, tree, bytesMax, pieces));
        this.#bytesMax = Math.min(this.#bytesMax, bytesMax);
        return result;
      } catch (error) {
        if (!(error instanceof StatekeelError && error.code === "too_large") || bytesMax <= DOCUMENT_BYTES_MIN)
          throw error;
      }
    }
  }

  async #revise<Tree>(
    before: Document<Tree> | undefined,
    tree: Tree,
    bytesMax: number,
    pieces: PieceWriter,
  ): Promise<Revised<Tree>> {
    const patchTo = (stored: unknown): RawJson => trustedJson(JSON.stringify(patchBetween(before?.stored, stored)));
    if (!before?.parts.length && !pieces.spare?.length) {
      const patch = patchTo(tree);
      const bytes = (before?.bytes ?? 0) + Buffer.byteLength(patch.text);
      if (bytes <= bytesMax) return { document: { tree, stored: tree as Members, bytes, parts: [] }, patch };
    }
    const { rest, parts } = await cutParts(
      tree as Members,
      [...(before?.parts ?? []), ...(pieces.spare ?? [])],
      bytesMax,
      pieces,
    );
    const overflow = parts.map(({ path, count, pieces }) => ({
      path,
      ...(count !== undefined && { count }),
      pieces,
    }));
    const stored = parts.length > 0 ? { ...rest, ...this.overflowing, overflow } : rest;
    return { document: { tree, stored, bytes: sizeOf(stored), parts }, patch: patchTo(stored) };
  }
}

/**
 * The versions that an adapter last saw, by key. The store confirms one before each use. They expire, because
 * another process may purge them.
 */
export function recentDocuments<Held extends { document?: Document<unknown> | undefined }>(): LRUCache<
  string,
  Held
> {
  return new LRUCache<string, Held>({
    maxSize: 128 * MIB,
    // A huge one is kept all the same, or each of its writes would read all of it.
    sizeCalculation: ({ document }) =>
      Math.min(32 * MIB, 1024 + (document?.parts.reduce((sum, { bytes }) => sum + bytes, document.bytes) ?? 0)),
    ttl: 60_000,
    ttlAutopurge: true,
  });
}
