import type {
  Call,
  ChainKind,
  ImportJob,
  KeyVictim,
  Purge,
  Purged,
  Task,
  TaskEvent,
  TaskVictim,
} from "@statekeel/schemas";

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
  /** Whether the write purges the versions before it. */
  latestOnly: boolean;
}

export interface TaskPut {
  type: "task.put";
  id: string;
  /** The id of the task's principal. */
  owner: string;
  /** Those that the task id may belong to, or null for anyone. */
  owners: string[] | null;
  task: Task;
  document: Buffer | null;
  ifVersion: number | null;
}

export interface EventAppend {
  type: "event.append";
  id: string;
  owner: string;
  owners: string[] | null;
  event: TaskEvent;
}

export interface CallAppend {
  type: "call.append";
  id: string;
  /** See `claimOf`. */
  claim: string;
  call: Call;
}

export interface CallRecord {
  type: "call.record";
  id: string;
  claim: string;
  call: Omit<Call, "seq" | "prev_hash" | "hash">;
}

export interface ChunkCandidate {
  id: string;
  of: ChainKind;
  chunk: string;
}

/** What the API found in the views. The writer takes those that still qualify, and counts them. */
export interface Candidates {
  keys?: KeyVictim[];
  tasks?: TaskVictim[];
  chunks?: ChunkCandidate[];
}

export interface PurgeStep extends Candidates {
  type: "purge.step";
  purge: Purge;
  /** The partition's end when the purge began. What was written from there on survives. */
  bound: number;
}

/** Opens an import, or ends it. */
export interface ImportMark {
  type: "import.mark";
  /** Null stands for any. */
  id: string | null;
  to: ImportJob | "closing" | null;
}

/** One line of an export, with the time and the token that it keeps. */
export interface Restored {
  line: number;
  time: number;
  token: string;
  write:
    | (StateWrite & { type: "state.restore"; seq: bigint })
    | TaskPut
    | EventAppend
    | CallAppend
    | Omit<Purged, "head">;
}

export interface ImportStep {
  type: "import.step";
  id: string;
  items: Restored[];
}

export type Command =
  | { type: "state.write"; writes: StateWrite[] }
  | TaskPut
  | EventAppend
  | CallAppend
  | CallRecord
  | PurgeStep
  | ImportMark
  | ImportStep;

export type Outcome =
  /** For each write, the offset of the version that now stands. */
  | { kind: "stored"; versions: number[] }
  | { kind: "recorded"; call: Call }
  | { kind: "taken"; count: number; orphans: number }
  | { kind: "conflict"; index: number; cause: "seq" | "revision"; latest: bigint; version: number }
  | { kind: "forbidden" }
  /** An import covers this; or, for a part of an import, that import is not the one under way. */
  | { kind: "importing" }
  | { kind: "clash"; line: number }
  | { kind: "fork" }
  | { kind: "purged" }
  | { kind: "too_large"; bytesMax: number };

/** Roughly what a command adds to a batch. A purge's step counts as large, so that two do not hold up one batch. */
export function bytesOf(command: Command): number {
  switch (command.type) {
    case "state.write":
      return command.writes.reduce((sum, { key, put }) => sum + 256 + key.length + (put?.envelope.length ?? 0), 0);
    case "task.put":
      return 512 + command.task.push_callback.length + (command.document?.length ?? 0);
    case "purge.step":
      return 512 * 1024;
    case "import.step":
      return command.items.reduce((sum, item) => sum + restoredBytes(item), 0);
    default:
      return 512;
  }
}

export function restoredBytes({ write }: Restored): number {
  if (write.type === "Purged") return 2048;
  return bytesOf(write.type === "state.restore" ? { type: "state.write", writes: [write] } : write);
}
