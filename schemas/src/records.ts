/** The records of the log, as JavaScript sees them. The files in `avro/` explain each field. */

/** Raised only for a change that an older Statekeel could misread. */
export const FORMAT_VERSION = 1;

export interface Head {
  offset: number;
  time: number;
  token: string;
  command: string;
  last: boolean;
}

export interface Genesis {
  type: "Genesis";
  head: Head;
  store: string;
  format: number;
  partitions: number;
  shard: string;
  salt: string;
  secret: string;
}

export interface Term {
  type: "Term";
  head: Head;
}

export type Change = "put" | "tombstone" | "delete";

export interface Span {
  level: number;
  offset: number;
  time: number;
  change: Change;
  seq: bigint;
  token: string;
  bounds: SpanBounds | null;
}

export interface SpanBounds {
  seqMin: bigint;
  seqMax: bigint;
  offsetMin: number;
  timeMin: number;
}

export interface Payload {
  encoding: "identity";
  digest: string;
  bytes: Buffer;
}

export interface StateVersion {
  type: "StateVersion";
  head: Head;
  id: string;
  key: string;
  change: Change;
  seq: bigint;
  ordinal: number;
  floor: number;
  previous: number;
  wasAbsent: boolean;
  earlier: Span[];
  payload: Payload | null;
}

export interface Unchanged {
  type: "Unchanged";
  head: Head;
  version: number;
}

export type LogRecord = Genesis | Term | StateVersion | Unchanged;
