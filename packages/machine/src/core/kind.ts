import type {
  ChainKind,
  Correction,
  ExportLine,
  ImportJob,
  LogRecord,
  Payload,
  Purge,
  Stream,
  UserLineType,
} from "@statekeel/schemas";
import type { Decision, LoadedRows, Next, Outcome } from "./decision.ts";
import type { Ids } from "./ids.ts";
import type { KeyAndKind } from "./latest-only.ts";
import type { HeldLayer, LayerPlace } from "./layer-place.ts";
import type { RowRange } from "./ranges.ts";
import type { MutableRows, RowKey, Rows } from "./table.ts";
import type { VictimHashes } from "./victim-hashes.ts";

/**
 * What a kind of data supplies. Nothing here is optional, so the compiler names whatever a new kind lacks,
 * and `kinds.ts` does not compile until every record, command and line of an export has its rules.
 */
export interface Kind<Own extends LogRecord, Command extends Typed, Line extends ExportLine, Write = Command> {
  records: ByType<Own, "record">;
  commands: ByType<Command, "command">;
  /** How each line of an export is restored. */
  lines: { [Type in Line["type"]]: (line: Line & { type: Type }, context: RestoreContext) => Placement<Write>[] };
  /** Where to look for anything of this kind that would stand in an import's way. */
  occupancy(job: ImportJob, ids: Ids): Probe[];
}

interface Typed {
  type: string;
}

export type ByType<Union extends Typed, Of extends "record" | "command"> = {
  [One in Union as One["type"]]: Of extends "record" ? RecordRules<One> : CommandRules<One>;
};

export interface RecordRules<Own> {
  /** The rows that must be loaded before `fold`. */
  rowsToFold(record: Own): RowKey[];
  /**
   * What the record does to the rows. It judges nothing, because a new rule must not rejudge old records.
   * Invariant: folding a log with any of its purged records missing ends in the same rows.
   */
  fold(record: Own, rows: MutableRows): void;
  /** A `transient` record is needed only while its command may be resent. */
  lifetime: "permanent" | "transient" | Purgeable<Own>;
  /**
   * Users' data is in the feed and in exports. `structure` holds no names, and every replay needs it.
   * A `local` record means nothing outside its own log.
   */
  content: UserData<Own> | "structure" | "local";
}

export interface Purgeable<Own> {
  /** The one row that says whether the record is purged. */
  rowKey(record: Own): RowKey;
  /** Records below this offset are purged. Undefined if all are. */
  floor(record: Own, rows: Rows): number | undefined;
}

export interface UserData<Own> {
  subject(record: Own): Subject;
  /**
   * Its line in the feed and in exports, or null if it changes nothing that users see. Payloads are JSON
   * strings, which keeps their bytes through any parser.
   */
  change:
    | ((
        record: Own,
        time: string,
        textOf: (payload: Payload | null) => string | undefined,
      ) => FeedChange & { type: UserLineType })
    | null;
  /** For a record that may hold a payload. */
  payload: PayloadRules<Own> | null;
  /** For a record under a key, which is kept from watchers and partial exports if that is a credential's. */
  envelopeKind: ((record: Own) => KeyAndKind) | null;
  /** Whether the feed gives its revision. */
  hasRevision: boolean;
}

export interface PayloadRules<Own> {
  layerOf(record: Own): HeldLayer | undefined;
  /** A copy of the record, with another payload. */
  replace(record: Own, payload: Payload): Own;
}

export type FeedChange = { type: string; [field: string]: unknown };

/** Whose a record is. Tokens, filters and partial exports go by this alone. */
export type Subject =
  | { key: string }
  /** `owner` is the id of the principal that it belongs to, which for a task may not be the one that it names. */
  | { key?: undefined; taskId: string | undefined; principal: string; owner: string };

export interface CommandRules<Command> {
  /** The rows that must be loaded before `decide`. Loading them may show that more are needed. */
  rowsToDecide(command: Command, rows: LoadedRows): RowKey[];
  /** The layers that should be loaded before `decide`, once its rows are. */
  layersToDecide: ((command: Command, rows: Rows) => LayerPlace[]) | null;
  decide(command: Command, rows: Rows & LoadedRows, next: Next): Decision;
  /** The answer to a command that stored these records, whether just now or in an earlier attempt. */
  outcome(records: readonly LogRecord[]): Outcome;
  /** Roughly what it adds to a batch. */
  bytes(command: Command): number;
  /** Whether an import under way covers what it would change. */
  isLocked(command: Command, job: ImportJob, rows: Rows): boolean;
  /** The chain that it extends, if any. */
  chain: ((command: Command) => NamedChain) | null;
}

export interface NamedChain {
  of: ChainKind;
  id: string;
  /** Its task id or principal. */
  name: string;
}

/**
 * How one list of a `Purged` record is decided and folded. A victim holds no name. So that the feed can tell
 * whose it was, it has a `digest`, and either the `folders` of its key or its `owner`.
 */
export interface VictimRules<Victim, Candidate> {
  rowsToDecide(candidate: Candidate): RowKey[];
  /** Undefined if the candidate no longer qualifies. */
  decide(candidate: Candidate, rows: Rows, context: PurgeContext): Victim | undefined;
  rowsToFold(victim: Victim): RowKey[];
  /** The log may already have dropped the victim's records. */
  fold(victim: Victim, rows: MutableRows, offset: number): void;
  /** What it adds to the purge's counts. */
  tally(victim: Victim): Tally;
  /** What a watcher is told of it. */
  notice(victim: Victim): FeedChange;
}

export interface Tally {
  count: number;
  orphans: number;
}

/** A purge takes what is older than `before`, and was stored below the offset `bound`. */
export interface Cutoff {
  before: bigint;
  bound: number;
  corrections: readonly Correction[];
}

export interface PurgeContext extends Cutoff {
  kind: Purge["kind"];
  hashes: VictimHashes;
}

export interface RestoreContext {
  job: ImportJob;
  ids: Ids;
  /** The bytes of the line's envelope or document. */
  payload: Buffer | null;
  latestOnlyKinds: readonly string[];
}

/** What a line of an export writes, and in which of a stream's partitions. */
export interface Placement<Write> {
  stream: Stream;
  to: { partitionKey: string } | "first" | "every";
  write: Write;
}

/** The store has `what` if any partition has one of `rowKeys`, or a row in one of `ranges` that passes `test`. */
export interface Probe {
  what: string;
  stream: Stream;
  rowKeys?: RowKey[];
  ranges?: RowRange<unknown>[];
  test?(row: unknown): boolean;
}

export const noRows = (): RowKey[] => [];
