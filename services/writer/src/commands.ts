import type {
  Call,
  ChainKind,
  ChainTrace,
  ImportJob,
  Jump,
  KeyVictim,
  Purge,
  Purged,
  Task,
  TaskEvent,
  TaskVictim,
  Version,
} from "@statekeel/schemas";

/** What the API asks of a writer, and what it is told. Plain data, because both may cross the network. */

/** A condition that no stored version meets, such as another store's revision. */
export const UNKNOWN_VERSION: Version = "?";

/** How a write is told from a repeat of it. */
export interface Repeatable {
  /** See `requestDigest`. Empty if it has no request id. */
  request: string;
  /** For a late repeat: the offset below which the API has found no earlier attempt. */
  searchedTo?: number;
}

export interface StateWrite {
  id: string;
  key: string;
  /** Null for a delete. */
  put: { seq: bigint; envelope: Buffer; tombstone: boolean; kind: string } | null;
  /** What the latest version must be, or `NO_VERSION` if the key must be absent. */
  ifVersion: Version | null;
}

export interface StateWrites extends Repeatable {
  type: "state.write";
  writes: StateWrite[];
  /** The kinds of key whose writes purge the versions before them. */
  latestOnlyKinds: readonly string[];
}

export interface TaskPut extends Repeatable {
  type: "task.put";
  id: string;
  /** The id of the task's principal. */
  owner: string;
  /** Those that the task id may belong to, or null for anyone. */
  owners: string[] | null;
  task: Task;
  document: Buffer | null;
  ifVersion: Version | null;
}

export interface EventAppend extends Repeatable {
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
  /** Lets it begin a wholly purged chain again: the chunks that the chain had at that `holedAt`. */
  restart?: { chunks: string[]; holedAt: number };
}

export interface CallRecord {
  type: "call.record";
  id: string;
  claim: string;
  call: Omit<Call, "seq" | "ts" | "prev_hash" | "hash"> & { ts?: bigint | undefined };
}

/** Makes a chain that was inherited without its name the store's own, if there is one for this name. */
export interface ChainAdopt {
  type: "chain.adopt";
  of: ChainKind;
  id: string;
  name: string;
}

export interface ChunkCandidate {
  id: string;
  of: ChainKind;
  chunk: string;
}

/** What the API found in the views. The writer takes those that still qualify, and counts them. */
export interface Candidates {
  keys?: Pick<KeyVictim, "id" | "bound">[];
  tasks?: Pick<TaskVictim, "id" | "chunks">[];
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
    | (StateWrite & Pick<StateWrites, "latestOnlyKinds"> & { type: "state.restore"; seq: bigint })
    | TaskPut
    | EventAppend
    | CallAppend
    | Omit<Purged, "head">
    | Omit<ChainTrace, "head">;
}

export interface ImportStep {
  type: "import.step";
  id: string;
  items: Restored[];
}

export type Command =
  | StateWrites
  | TaskPut
  | EventAppend
  | CallAppend
  | CallRecord
  | ChainAdopt
  | { type: "clock.read" }
  | PurgeStep
  | ImportMark
  | ImportStep;

/** What a writer knows of the time, in Unix milliseconds. */
export interface StoreTime {
  /** What a record would be dated. */
  now: number;
  /** By the slowest clock that it has. */
  earliest: number;
  jumps: Jump[];
}

export type Outcome =
  /** For each write, its version. A repeat also gets the seqs that its first attempt had, as far as they are known. */
  | { kind: "stored"; versions: Version[]; seqs?: (bigint | undefined)[] }
  | ({ kind: "time" } & StoreTime)
  /** An earlier attempt may have been stored and forgotten since `searchedTo`. */
  | { kind: "search_again" }
  /** The chain has to be adopted first. */
  | { kind: "inherited" }
  /** The call would begin its chain again, and needs `restart` for that. */
  | { kind: "restart"; holedAt: number }
  | { kind: "recorded"; call: Call }
  | { kind: "taken"; count: number; orphans: number }
  | { kind: "conflict"; index: number; cause: "seq" | "revision"; latest: bigint; version: Version }
  | { kind: "forbidden" }
  /** An import covers this; or, for a part of an import, that import is not the one under way. */
  | { kind: "importing" }
  | { kind: "clash"; line: number }
  | { kind: "fork" }
  | { kind: "purged" }
  | { kind: "too_large"; bytesMax: number };

const writeBytes = ({ key, put }: StateWrite): number => 256 + key.length + (put?.envelope.length ?? 0);

/** Roughly what a command adds to a batch. A purge's step counts as large, so that two do not hold up one batch. */
export function bytesOf(command: Command): number {
  switch (command.type) {
    case "state.write":
      return command.writes.reduce((sum, write) => sum + writeBytes(write), 0);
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
  if (write.type === "Purged" || write.type === "ChainTrace") return 2048;
  return write.type === "state.restore" ? writeBytes(write) : bytesOf(write);
}
