import { RawJson, trustedJson } from "../json.ts";
import type { Statekeel } from "../statekeel.ts";
import { pieceKey, sha256 } from "./keys.ts";

const MIB = 1024 * 1024;
/** Under the store's limit for an envelope. */
const RECORD_BYTES_MAX = 7 * MIB;
const PIECE_BYTES = 3 * MIB;
/** With one record more, under Kafka's limit for a commit. */
const COMMIT_BYTES = 8 * MIB;
const COMMIT_OPERATIONS_MAX = 1000;

/** Numbers must come back as LangGraph wrote them, and never as `bigint`. */
const RAW = { raw: true } as const;

/** A record, with its state as JSON text. */
export interface JsonRecord {
  key: string;
  json: string;
}

interface Put {
  op: "put";
  key: string;
  seq: number;
  state: RawJson;
}

/** Stands for a record that is stored in pieces. */
interface Manifest {
  pieces: number;
  sha256: string;
}

/** Reads and writes JSON records of any size and number, within the store's limits. */
export class Records {
  constructor(
    private readonly client: Statekeel,
    private readonly prefix: string,
  ) {}

  async get<T>(key: string): Promise<T | undefined> {
    const { state } = await this.client.state.get({ key }, RAW);
    return state ? this.#decode<T>(key, state) : undefined;
  }

  async list<T>(prefix: string, limit?: number): Promise<T[]> {
    const { keys } = await this.client.state.list({ prefix, limit, envelopes: true }, RAW);
    return Promise.all(keys.map(({ key, state }) => this.#decode<T>(key, state as RawJson)));
  }

  /**
   * Replaces `root` and creates the `values` that it refers to. A value that exists stays as it is.
   * Values that overflow the commit go before it, since nothing reads them until `root` is there.
   */
  async commit(root: JsonRecord, values: JsonRecord[]): Promise<void> {
    const last = await this.#toPut(root);
    const ops = [last];
    let bytes = 0;
    const early: Put[] = [];
    for (const value of values) {
      const put = await this.#toPut(value);
      bytes += Buffer.byteLength(put.state.text);
      if (bytes <= COMMIT_BYTES && ops.length < COMMIT_OPERATIONS_MAX) ops.push(put);
      else early.push(put);
    }
    await Promise.all(early.map(({ op, ...put }) => this.client.state.put(put)));
    for (;;) {
      const outcome = await this.client.state.commit({ ops });
      if (outcome.ok) return;
      if (outcome.index) ops.splice(Number(outcome.index), 1);
      else last.seq = Number(outcome.latest) + 1;
    }
  }

  /** Creates a record. If it exists, replaces it with `merge` of what is stored, unless that gives nothing. */
  async upsert<T>(record: JsonRecord, merge: (stored: T) => T | undefined): Promise<void> {
    const { key, state: fresh } = await this.#toPut(record);
    let outcome = await this.client.state.put({ key, seq: 1, state: fresh });
    while (!outcome.ok) {
      const { state: stored, revision } = await this.client.state.get({ key }, RAW);
      let state = fresh;
      if (stored) {
        const merged = merge(await this.#decode<T>(key, stored));
        if (!merged) return;
        ({ state } = await this.#toPut({ key, json: JSON.stringify(merged) }));
      }
      const seq = Number(outcome.latest ?? 0) + 1;
      outcome = await this.client.state.put({ key, seq, state, if_revision: stored ? revision : "" });
    }
  }

  async #toPut({ key, json }: JsonRecord): Promise<Put> {
    const state = trustedJson(`{"state":${json}}`);
    if (Buffer.byteLength(state.text) <= RECORD_BYTES_MAX) return { op: "put", key, seq: 1, state };
    const { bytes } = state;
    const manifest: Manifest = { pieces: Math.ceil(bytes.length / PIECE_BYTES), sha256: sha256(bytes) };
    for (let index = 0; index < manifest.pieces; index++) {
      const piece = bytes.toString("base64", index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
      await this.client.state.put({
        key: pieceKey(this.prefix, key, manifest.sha256, index),
        seq: 1,
        state: { state: piece },
      });
    }
    return this.#toPut({ key, json: JSON.stringify(manifest) });
  }

  async #decode<T>(key: string, envelope: RawJson): Promise<T> {
    const { state } = JSON.parse(envelope.text);
    if (!state.pieces) return state;
    const manifest: Manifest = state;
    const pieces: Buffer[] = [];
    for (let index = 0; index < manifest.pieces; index++) {
      pieces.push(
        Buffer.from((await this.get<string>(pieceKey(this.prefix, key, manifest.sha256, index))) ?? "", "base64"),
      );
    }
    const whole = Buffer.concat(pieces);
    if (sha256(whole) !== manifest.sha256) {
      throw new Error(`A piece of ${key} is missing or changed. If its thread was being deleted, delete it again.`);
    }
    return this.#decode(key, new RawJson(whole));
  }
}
