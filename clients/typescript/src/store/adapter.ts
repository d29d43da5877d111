import { RawJson, stringifyJson } from "../json.ts";
import { withTimeout } from "./deadline.ts";
import { Envelope } from "./envelope.ts";
import { StoreError } from "./error.ts";
import { defaultTimeout, type KeySeq, type PutOutcome, type Seq, type Store } from "./store.ts";
import { asCount } from "./values.ts";

export interface AdapterOptions {
  prefix?: string;
  timeoutMs?: number;
  maxValueBytes?: number;
}

export interface Write {
  key: string;
  seq: Seq;
  json: RawJson;
  tombstone: boolean;
}

function checkKey(key: string): void {
  if (typeof key === "string" && key !== "" && key.isWellFormed()) return;
  throw new TypeError("A key must be a string of Unicode, and not empty.");
}

function checkSeq(given: Seq): Seq {
  const seq = asCount(given);
  if (!seq) throw new TypeError("A seq must be a whole number from 1. Above 2^53, use a bigint.");
  return seq;
}

function serialize(envelope: Envelope, name: string): RawJson {
  try {
    return new RawJson(stringifyJson(envelope));
  } catch {
    throw new StoreError("Corrupt", `${name} cannot be written as JSON. Look for a cycle in its state.`);
  }
}

function inByteOrder(entries: KeySeq[]): KeySeq[] {
  return entries
    .map((entry) => ({ entry, bytes: Buffer.from(entry.key) }))
    .sort((a, b) => a.bytes.compare(b.bytes))
    .map(({ entry }) => entry);
}

/** The part of the contract that is the same whatever keeps the records. */
export abstract class Adapter implements Store {
  abstract readonly kind: Store["kind"];
  readonly prefix: string;
  protected readonly timeoutMs: number;
  readonly #maxValueBytes: number;
  readonly #running = new Set<Promise<unknown>>();
  #closed?: Promise<void>;

  constructor({ prefix = "agentd", timeoutMs = defaultTimeout(), maxValueBytes = Infinity }: AdapterOptions = {}) {
    this.prefix = prefix;
    this.timeoutMs = timeoutMs;
    this.#maxValueBytes = maxValueBytes;
  }

  protected abstract write(write: Write, signal: AbortSignal): Promise<PutOutcome>;
  /** Null or undefined when the key is absent. */
  protected abstract read(key: string, seq: Seq | undefined, signal: AbortSignal): Promise<unknown>;
  protected abstract scan(prefix: string, signal: AbortSignal): Promise<KeySeq[]>;
  protected abstract remove(key: string, signal: AbortSignal): Promise<void>;
  protected async release(): Promise<void> {}

  async put(key: string, givenSeq: Seq, envelope: Envelope): Promise<PutOutcome> {
    checkKey(key);
    const seq = checkSeq(givenSeq);
    const name = `The value for ${JSON.stringify(key)}`;
    if (asCount(Envelope.from(envelope, name).seq) !== seq) {
      throw new StoreError("Corrupt", `${name} has seq ${envelope.seq}, but is put at ${seq}. Make them equal.`);
    }
    const json = serialize(envelope, name);
    if (json.bytes.length > this.#maxValueBytes) {
      const sizes = `${json.bytes.length} bytes, and store.max_value_bytes is ${this.#maxValueBytes}`;
      throw new StoreError("TooLarge", `${name} was not stored: it has ${sizes}.`);
    }
    const write = { key, seq, json, tombstone: Envelope.isTombstone(envelope) };
    return this.#run("put", key, (signal) => this.write(write, signal));
  }

  async get(key: string, givenSeq?: Seq): Promise<Envelope | undefined> {
    checkKey(key);
    const seq = givenSeq == null ? undefined : checkSeq(givenSeq);
    const value = await this.#run("get", key, (signal) => this.read(key, seq, signal));
    if (value == null) return undefined;
    const envelope = Envelope.from(value, `The record at ${JSON.stringify(key)}`);
    return Envelope.isTombstone(envelope) ? undefined : envelope;
  }

  async list(prefix: string): Promise<KeySeq[]> {
    if (prefix !== "") checkKey(prefix);
    const entries = await this.#run("list", prefix, (signal) => this.scan(prefix, signal));
    return inByteOrder(entries.filter(({ key }) => key.startsWith(prefix)));
  }

  async delete(key: string): Promise<void> {
    checkKey(key);
    await this.#run("delete", key, (signal) => this.remove(key, signal));
  }

  close(): Promise<void> {
    this.#closed ??= Promise.allSettled(this.#running).then(() => this.release());
    return this.#closed;
  }

  async #run<T>(operation: string, key: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#closed) throw new StoreError("Io", "The store is closed. Open it again.");
    const call = withTimeout(
      this.timeoutMs,
      `The ${this.kind} store's ${operation} of ${JSON.stringify(key)}`,
      work,
    );
    this.#running.add(call);
    try {
      return await call;
    } finally {
      this.#running.delete(call);
    }
  }
}
