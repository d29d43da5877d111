/** What the API asks of a writer, and what it is told. Plain data, because both may cross the network. */

/** Stands for a version where there is none. */
export const NO_VERSION = -1;
/** A condition that no stored version meets, such as another store's revision. */
export const UNKNOWN_VERSION = -2;

export interface StateWrite {
  id: string;
  key: string;
  /** Null for a delete. */
  put: { seq: bigint; envelope: Buffer; tombstone: boolean } | null;
  /** The offset that the latest version must have, or `NO_VERSION` if the key must be absent. */
  ifVersion: number | null;
}

export type Command = { type: "state.write"; writes: StateWrite[] };

export type Outcome =
  /** For each write, the offset of the version that now stands. */
  | { kind: "stored"; versions: number[] }
  | { kind: "conflict"; index: number; cause: "seq" | "revision"; latest: bigint; version: number }
  | { kind: "too_large"; bytesMax: number };

/** Roughly what a command adds to a batch. */
export function bytesOf(command: Command): number {
  return command.writes.reduce((sum, { key, put }) => sum + 256 + key.length + (put?.envelope.length ?? 0), 0);
}
