import { setTimeout as sleep } from "node:timers/promises";
import { type Document, openDocument, type Revised, Reviser, recentDocuments } from "../documents/document.ts";
import { MissingPieceError, type PieceReader, type PieceWriter, piecesOf } from "../documents/overflow.ts";
import { StatekeelError } from "../errors.ts";
import type { Outputs } from "../operations.ts";
import { backoffMs } from "../retry.ts";
import type { Statekeel } from "../statekeel.ts";
import { missingPiece } from "./first-layout.ts";
import { pieceKey } from "./keys.ts";
import { type Head, type HeadEnvelope, withWritesMerged } from "./layout.ts";

/** The latest version of a head, or that there is none. */
export interface Version {
  document?: Document<HeadEnvelope> | undefined;
  revision: string;
}

export interface Change {
  /** The next head. It runs again if another worker's write came first. */
  apply(head: Head | undefined, version: Version): Head | Promise<Head>;
  /** A version can hold only one new checkpoint. */
  isCheckpoint: boolean;
  /** Pieces to delete with it, unless the head needs them. */
  strayPieces?: string[];
}

interface Queued extends Change {
  resolve(): void;
  reject(error: unknown): void;
}

/** Numbers must come back as LangGraph wrote them, and never as `bigint`. */
const RAW = { raw: true } as const;
const ABSENT: Version = { revision: "" };
const ATTEMPTS = 100;
const DELETES_MAX = 999;

/** A purge has taken what would tell whether a write was stored. Each change may be made twice, so it is made again. */
function unlessUnknown(error: unknown): false {
  if (error instanceof StatekeelError && error.code === "outcome_unknown") return false;
  throw error;
}

/** Reads and writes heads. The changes that wait for one head become one version, and one patch. */
export class Heads {
  readonly #recent = recentDocuments<Version>();
  readonly #queues = new Map<string, Queued[]>();
  readonly #reviser = new Reviser();

  constructor(private readonly client: Statekeel) {}

  /** The version last seen, which may be out of date. */
  peek(key: string): Version | undefined {
    return this.#recent.get(key);
  }

  async latest(key: string): Promise<Version> {
    const seen = this.#recent.get(key);
    for (let failed = ""; ; ) {
      const { state, revision, unchanged } = await this.client.state.get(
        { key, unless_revision: seen?.revision },
        RAW,
      );
      if (unchanged) return seen as Version;
      try {
        const version = state ? { document: await this.#open(key, state.text, seen), revision } : ABSENT;
        if (this.#recent.peek(key) === seen) this.#recent.set(key, version);
        return version;
      } catch (error) {
        if (!(error instanceof MissingPieceError)) throw error;
        // A prune may have taken it since the head was read.
        if (failed === revision) throw missingPiece(key);
        failed = revision;
      }
    }
  }

  /** An earlier version, unless it is purged. */
  async at(key: string, seq: number, like?: Version): Promise<Document<HeadEnvelope> | undefined> {
    const { state } = await this.client.state.get({ key, seq }, RAW);
    try {
      return state ? await this.#open(key, state.text, like) : undefined;
    } catch (error) {
      if (error instanceof MissingPieceError) return undefined;
      throw error;
    }
  }

  change(key: string, change: Change): Promise<void> {
    return new Promise((resolve, reject) => {
      const queued = { ...change, resolve, reject };
      if (this.#queues.get(key)?.push(queued)) return;
      this.#queues.set(key, [queued]);
      void this.#drain(key);
    });
  }

  forget(start: string): void {
    for (const key of [...this.#recent.keys()]) if (key.startsWith(start)) this.#recent.delete(key);
  }

  async #drain(key: string): Promise<void> {
    const queue = this.#queues.get(key) as Queued[];
    // A run hands over its next checkpoint a few promises after its last was stored, so wait for that.
    for (await new Promise(setImmediate); queue.length > 0; await new Promise(setImmediate)) {
      const first = queue.findIndex(({ isCheckpoint }) => isCheckpoint);
      const second = queue.findIndex(({ isCheckpoint }, at) => isCheckpoint && at > first);
      const changes = queue.splice(0, second < 0 ? queue.length : second);
      try {
        await this.#write(key, changes);
        for (const { resolve } of changes) resolve();
      } catch (error) {
        this.#recent.delete(key);
        for (const { reject } of changes) reject(error);
      }
    }
    this.#queues.delete(key);
  }

  async #write(key: string, changes: readonly Change[]): Promise<void> {
    let version = this.#recent.get(key) ?? (await this.latest(key));
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      let head: Head | undefined;
      for (const { apply } of changes) head = await apply(head, version);
      const envelope = { state: withWritesMerged(head as Head), seq: (version.document?.tree.seq ?? 0) + 1 };
      const strays = changes.flatMap(({ strayPieces = [] }) => strayPieces);
      const send = (revised: Revised<HeadEnvelope>): Promise<boolean> => this.#send(key, version, revised, strays);
      if (await this.#reviser.write(version.document, envelope, this.#pieces(key), send).catch(unlessUnknown))
        return;
      if (attempt > 1) await sleep(backoffMs(attempt, 1, 100));
      version = await this.latest(key);
    }
    throw new Error(`${key} was not written: other workers' writes came first ${ATTEMPTS} times.`);
  }

  /** False if the head is no longer at that version. */
  async #send(
    key: string,
    before: Version,
    { document, patch }: Revised<HeadEnvelope>,
    strays: string[],
  ): Promise<boolean> {
    const initial = before.document ? undefined : { state: null };
    const write = { key, patch, initial, seq: document.tree.seq, if_revision: before.revision };
    // Earlier versions find a deleted piece in its history, for as long as they themselves are kept.
    const needed = new Set(piecesOf(document.parts).map(({ sha256 }) => pieceKey(key, sha256)));
    const had = piecesOf(before.document?.parts ?? []).map(({ sha256 }) => pieceKey(key, sha256));
    const deletes = [...new Set([...had, ...strays])]
      .filter((piece) => !needed.has(piece))
      .slice(0, DELETES_MAX)
      .map((piece) => ({ op: "delete", key: piece }) as const);
    const outcome = await (deletes.length === 0
      ? this.client.state.patch(write)
      : this.client.state.commit({ ops: [{ op: "patch", ...write }, ...deletes] }));
    if (!outcome.ok) {
      if (outcome.revision === undefined || outcome.revision === before.revision)
        throw new Error(`${key} was changed by something other than a StatekeelSaver. ${outcome.detail}`);
      return false;
    }
    const { revision } = ("results" in outcome ? outcome.results[0] : outcome) as Outputs["state.patch"] & {
      ok: true;
    };
    this.#recent.set(key, { document, revision });
    return true;
  }

  #open(key: string, text: string, like: Version | undefined): Promise<Document<HeadEnvelope>> {
    const stored = JSON.parse(text);
    if (stored.state?.v !== 2) {
      throw new Error(
        `${key} is not in a layout that this StatekeelSaver knows. Upgrade @statekeel/client, or choose a "prefix" that nothing else writes to.`,
      );
    }
    return openDocument(stored, Buffer.byteLength(text), like?.document, this.#pieces(key));
  }

  #pieces(head: string): PieceReader & PieceWriter {
    return {
      put: async (text, sha256) => {
        const outcome = await this.client.state.put({
          key: pieceKey(head, sha256),
          seq: 1,
          state: { state: text },
        });
        if (!outcome.ok) throw missingPiece(head);
        return { sha256 };
      },
      get: async ({ sha256 }) => {
        const { state } = await this.client.state.get({ key: pieceKey(head, sha256), seq: 1 }, RAW);
        return state && JSON.parse(state.text).state;
      },
    };
  }
}
