/** What clients asked and were told. Every write has a value that no other write has. */

export interface Operation {
  /** The record that it is about: a key, a task, a task's events, or a principal's calls. */
  subject: string;
  kind:
    | "put"
    | "delete"
    | "get"
    | "seq"
    | "putTask"
    | "getTask"
    | "putEvent"
    | "events"
    | "record"
    | "append"
    | "calls";
  start: number;
  /** Infinity if the outcome is unknown: the write may have happened at any time since, or never. */
  end: number;
  value?: string;
  seq?: number;
  /** For a conditional write: the value of the version that it names, or null for "must be absent". */
  after?: string | null;
  outcome: "ok" | "refused" | "unknown";
  /** What a read saw, the `latest` of a refused put, or the seq of a recorded call. */
  result?: unknown;
}

/** A scope that one client filled and then, perhaps, purged. */
export interface Purging {
  scope: string;
  /** Acknowledged, in this scope and in its neighbour whose name begins the same. */
  keys: string[];
  neighbours: string[];
  purge: "ok" | "unknown" | "none";
  /** The keys of the scope that a list, a history or a get showed after the purge had returned. */
  seenAfter: string[];
}

/** By subject: the values that the store holds, in order. For a key that is its whole history. */
export type Contents = Record<string, string[]>;

export interface History {
  operations: Operation[];
  purgings: Purging[];
  /** Read from the views that lived through the faults. */
  live: Contents;
  /** Read by new processes, after every process was killed and Redis emptied. */
  rebuilt: Contents;
  /** What a watcher was told of keys and calls, in order, as it moved between the APIs through the faults. */
  fed?: Contents;
  /** What `statekeel check` said of the live views, if it did not pass them. */
  checkFailure?: string;
}
