import type { Call, Header, Jump, LogRecord, PatchWork } from "@statekeel/schemas";
import type { LoadedLayers } from "./layer-place.ts";
import { type LocalRevision, revisionOf } from "./revisions.ts";
import type { RowKey } from "./table.ts";

type WithoutHeader<Record> = Record extends LogRecord ? Omit<Record, "header"> & { header?: Header } : never;

/** A record that has yet to be given its offset, its time and its command. An imported one brings a header, whose time and token it keeps. */
export type NewRecord = WithoutHeader<LogRecord>;

/** The records to append, or the outcome of a command that stores nothing, or more rows to load before asking again. */
export type Decision = NewRecord[] | Outcome | { kind: "load"; keys: RowKey[] };

/** Where and when the first record of a decision will land. */
export interface Next extends Pick<Header, "offset" | "epoch" | "time"> {
  readClock(): StoreTime;
  layers: LoadedLayers;
  /** What the command has cost so far. The rules add to it. */
  work: PatchWork;
}

export const NOTHING_STORED: Outcome = { kind: "stored", revisions: [] };

/** Rows as far as they are loaded: undefined for one that is not yet. */
export interface LoadedRows {
  peek<Row>(key: RowKey<Row>): Row | null | undefined;
}

export function sameFields<Fields extends object>(a: Fields, b: Fields): boolean {
  return (Object.keys(a) as (keyof Fields)[]).every((field) => a[field] === b[field]);
}

/** What a writer knows of the time, in Unix milliseconds. */
export interface StoreTime {
  /** What a record would be dated. */
  now: number;
  /** By the slowest clock that it has. */
  earliest: number;
  jumps: Jump[];
}

export type Outcome =
  /** For each write, its version, and its seq as far as that is known. */
  | { kind: "stored"; revisions: LocalRevision[]; seqs?: (bigint | undefined)[] }
  | ({ kind: "time" } & StoreTime)
  /** An earlier attempt may have been stored and forgotten since `searchedTo`. */
  | { kind: "search_again" }
  /** A retry of this very request has been stored, and is no longer remembered. */
  | { kind: "overtaken" }
  /** The chain has to be adopted first. */
  | { kind: "inherited" }
  /** The call would begin its chain again, and needs `restart` for that. */
  | { kind: "restart"; holedAt: number }
  | { kind: "recorded"; call: Call }
  | { kind: "taken"; count: number; orphans: number }
  | {
      kind: "conflict";
      index: number;
      cause: "seq" | "revision" | "patch";
      detail?: string;
      latest: bigint;
      revision: LocalRevision;
    }
  /** A patch has nothing to apply to, or its result cannot be stored. */
  | { kind: "invalid"; index: number; code: "absent" | "bad_request" | "too_large"; detail: string }
  /** The log has lost a layer that nobody purged. */
  | { kind: "lost" }
  | { kind: "forbidden" }
  /** An import covers this; or, for a part of an import, that import is not the one under way. */
  | { kind: "importing" }
  | { kind: "clash"; line: number }
  | { kind: "fork" }
  | { kind: "purged" }
  | { kind: "too_large"; bytesMax: number };

function seqOf(record: LogRecord): bigint | undefined {
  if (record.type === "TaskVersion") return BigInt(record.ordinal);
  return record.type === "StateVersion" ? record.seq : undefined;
}

/** The answer to a command whose records are each a version of something. */
export function storedAs(records: readonly LogRecord[]): Outcome {
  return { kind: "stored", revisions: records.map(({ header }) => revisionOf(header)), seqs: records.map(seqOf) };
}
