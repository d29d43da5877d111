import type { Integer, RawJson } from "./json.ts";

/** A JSON object with a `state` member. A null `state` is a tombstone. */
export interface StateEnvelope<State = unknown> {
  state: State;
  seq?: Integer;
  [member: string]: unknown;
}

/** One step of a JSON Patch (RFC 6902). A `value` may be a `RawJson`. */
export type PatchOperation =
  | { op: "add" | "replace" | "test"; path: string; value: unknown }
  | { op: "remove"; path: string }
  | { op: "move" | "copy"; from: string; path: string };

/** `RawJson` if the call asked for `raw`. */
export type Payload<Raw extends boolean, Parsed> = Raw extends true ? RawJson : Parsed;

/** A write that was refused, and stored nothing. */
export interface Refused {
  ok: false;
  code: "conflict" | "fork" | "purged";
  detail: string;
  /** The stored seq of a key, or 0. */
  latest?: Integer;
  /** The stored revision, if `if_revision` was not it. */
  revision?: string;
  /** Which operation of a commit. */
  index?: number;
}

/** One field of an operation's body, for programs that build an interface from the table. */
export interface Field {
  name: string;
  type:
    | "string"
    | "integer"
    | "seconds"
    | "time"
    | "boolean"
    | "envelope"
    | "document"
    | "patch"
    | "array"
    | "object";
  required?: true;
  description?: string;
  fields?: Field[];
}

export interface OperationInfo {
  summary: string;
  right: "read" | "write" | "admin";
  fields: Field[];
  /** The member of the answer that holds a get's record, or a list's items. */
  record?: string;
  list?: string;
  /** Whether a 409 is an answer, and no error. */
  refusable?: true;
}
