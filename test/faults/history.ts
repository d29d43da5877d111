/** What clients asked and were told. */

export type Outcome = "ok" | "refused" | "unknown";

/** Every such write but a delete has a value that no other write has. */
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
  /** For a get in a batch: the value of the put that came before it there. */
  follows?: string;
  outcome: Outcome;
  /** What a read saw, the `latest` of a refused put, or the seq of a recorded call. */
  result?: unknown;
}

/** An acknowledged write that was later sent again with its id, and the two answers. */
export interface Repeat {
  write: string;
  first: unknown;
  second: unknown;
}

/** Rivals that sent equal writes at once. Stored keys are named as `key@seq`. */
export interface Race {
  scope: string;
  /** Whether the writes count as one, so that all succeed. */
  shared?: boolean;
  /** What a commit replaces or deletes. */
  prize: string;
  /** `receipt` is the other half of a commit, which only that rival writes. */
  entries: { rival: string; outcome: Outcome; receipt?: string }[];
}

export interface Increment {
  counter: string;
  /** The count that it was told it made, unless its outcome is unknown. */
  reached?: number;
}

/** A patch that appends a note of its own to a list, or a read of that list. */
export interface Patching extends Pick<Operation, "start" | "end" | "outcome"> {
  /** A key or a task id. */
  list: string;
  note?: string;
  /** Where in the list the note is, by the seq in the answer. */
  place?: number;
  saw?: string[];
}

/** Keys, tasks or calls that one client wrote and then, perhaps, purged. */
export interface Purging {
  targets: string[];
  /** Acknowledged, and just out of the purge's reach. */
  neighbours: string[];
  purge: "ok" | "unknown" | "none";
  /** The targets that a list, a history or a get showed after the purge had returned. */
  seenAfter: string[];
}

/** An acknowledged record in a store that has retention rules. */
export interface Aged {
  name: string;
  keepUntil: number;
  goneBy: number;
  sightings: { start: number; end: number; present: boolean }[];
}

/** A change, as the tenant's watcher heard it. */
export interface Told {
  type: string;
  name?: string;
  seq?: number;
  salt?: string;
  victims?: { type: string; digest: string; all?: boolean; seqs?: number[] }[];
}

/** An operation with which the tenant reached outside its scope, and what it got from there. */
export interface Trespass {
  name: string;
  got: string[];
}

/** By subject: the values that the store holds, in order. For a key that is its whole history. */
export type Contents = Record<string, string[]>;

export interface History {
  operations: Operation[];
  purgings: Purging[];
  repeats?: Repeat[];
  races?: Race[];
  increments?: Increment[];
  patchings?: Patching[];
  aged?: Aged[];
  trespasses?: Trespass[];
  /** Every key, task id and principal in the tenant's scope. */
  tenantNames?: string[];
  toldTenant?: Told[];
  /** The tasks that the feed showed, or whose first event it did, when it was read from its start at the end. */
  replayed?: string[];
  /** Read from the views that lived through the faults. */
  live: Contents;
  /** Read by new processes, after every process was killed and Redis emptied. */
  rebuilt: Contents;
  /** What a watcher was told of keys and calls, in order, as it moved between the APIs through the faults. */
  fed?: Contents;
  /** Errors that ended a watch, and that no fault excuses. */
  watchFailures?: string[];
  /** What `statekeel check` said of the live views, if it did not pass them. */
  checkFailure?: string;
}
