import type { Envelope } from "./envelope.ts";

export type Seq = number | bigint;

/** `latest` is missing only when a mapped server does not tell it. */
export type PutOutcome = { ok: true } | { ok: false; latest?: Seq };

export interface KeySeq {
  key: string;
  /** Missing when a mapped server lists bare keys. */
  seq?: Seq;
}

export interface Store {
  readonly kind: "memory" | "file" | "http" | "mcp" | "statekeel";
  /** The `prefix` setting, to pass to `key` and `parseKey`. */
  readonly prefix: string;
  /** Stores the envelope if `seq` is above the stored one. */
  put(key: string, seq: Seq, envelope: Envelope): Promise<PutOutcome>;
  /** A store without history ignores `seq`. */
  get(key: string, seq?: Seq): Promise<Envelope | undefined>;
  list(prefix: string): Promise<KeySeq[]>;
  delete(key: string): Promise<void>;
  /** Waits for the calls under way, then frees the lock or the connections. */
  close(): Promise<void>;
}

/** Any store may be shared, and called concurrently. */
export type SharedStore = Store;

/** In milliseconds. */
export function defaultTimeout(): number {
  return 2000;
}
