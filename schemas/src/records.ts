// Made by `npm run generate` from the files in avro/, which explain each field.

export interface Call {
  principal: string;
  seq: bigint;
  ts: bigint;
  server: string;
  tool: string;
  outcome: string;
  reason: string;
  tool_digest: string;
  pin_generation: bigint;
  request_id: string;
  prev_hash: string;
  hash: string;
}

export interface CallMade {
  type: "CallMade";
  header: Header;
  id: string;
  requestKey: string;
  call: Call;
  version: number;
  expires_at: bigint | null;
}

export interface ChainRestarted {
  type: "ChainRestarted";
  header: Header;
  id: string;
  chunks: string[];
  ended: Link[];
}

export interface ChainTrace {
  type: "ChainTrace";
  header: Header;
  of: ChainKind;
  id: string;
  salt: string;
  holes: Hole[];
  ended: Link[];
  taskPurged: boolean;
  adopts: string[];
}

export interface Correction {
  time: number;
  from: number;
  to: number;
  shiftMs: number;
  above: number;
}

export interface Jump {
  from: number;
  to: number;
}

export interface ClockSet {
  type: "ClockSet";
  header: Header;
  corrections: Correction[];
  jumps: Jump[];
}

export interface TaskEvent {
  task_id: string;
  seq: bigint;
  ts: bigint;
  kind: string;
  context_id: string;
  principal: string;
  agent_id: string;
  state: string;
  request_id: string;
  prev_hash: string;
  hash: string;
  digest_version: bigint | null;
}

export interface EventVersion {
  type: "EventVersion";
  header: Header;
  id: string;
  floor: number;
  owner: string;
  since: number;
  event: TaskEvent;
  request: string;
}

export interface FormatRaised {
  type: "FormatRaised";
  header: Header;
  format: number;
  release: string;
}

export interface Genesis {
  type: "Genesis";
  header: Header;
  store: string;
  format: number;
  partitions: number;
  partition: string;
  salt: string;
  secret: string;
}

export interface Header {
  offset: number;
  time: number;
  token: string;
  command: string;
  last: boolean;
  epoch: number;
}

export interface Flaw {
  seq: bigint;
  kind: "sequence_break" | "link_mismatch" | "digest_mismatch";
}

export interface Hole {
  from: bigint;
  to: bigint;
  prev_hash: string;
  hash: string;
  flaw: Flaw | null;
}

export interface ImportJob {
  id: string;
  prefix: string | string[] | null;
  principal: string | string[] | null;
  owner: string | string[];
  done: number;
  closing: boolean;
  salt: string;
}

export interface Importing {
  type: "Importing";
  header: Header;
  job: ImportJob | null;
}

export interface Link {
  seq: bigint;
  hash: string;
}

export type Encoding = "identity" | "deflate" | "lz4";

export interface Payload {
  encoding: Encoding;
  bytes: Buffer;
  size: number;
  bases: number[];
}

export interface Purge {
  id: string;
  kind: "state" | "history" | "tasks" | "calls";
  time: number;
  before: bigint | null;
  retention: boolean;
}

export interface KeyVictim {
  id: string;
  bound: number;
  digest: string;
  folders: Buffer;
  whole: boolean;
  counted: boolean;
  requests: Buffer;
}

export interface TaskVictim {
  id: string;
  chunks: string[];
  digest: string;
  owner: string;
}

export type ChainKind = "events" | "calls";

export interface ChainVictim {
  id: string;
  of: ChainKind;
  head: Link;
  chunk: string;
  slots: number;
  holes: Hole[];
  digest: string;
  owner: string;
}

export interface Purged {
  type: "Purged";
  header: Header;
  purge: Purge | null;
  count: number;
  orphans: number;
  keys: KeyVictim[];
  tasks: TaskVictim[];
  chains: ChainVictim[];
  bound: number;
  previous: number;
}

export interface Rebased {
  type: "Rebased";
  header: Header;
  id: string;
  key: string;
  kind: string;
  version: number;
  written: number;
  payload: Payload;
}

export interface Retried {
  type: "Retried";
  header: Header;
  mark: string;
}

export type Change = "put" | "tombstone" | "delete";

export interface SpanBounds {
  seqMin: bigint;
  seqMax: bigint;
  offsetMin: number;
  timeMin: number;
}

export interface Span {
  level: number;
  offset: number;
  time: number;
  change: Change;
  seq: bigint;
  token: string;
  bounds: SpanBounds | null;
  epoch: number;
}

export interface StateVersion {
  type: "StateVersion";
  header: Header;
  id: string;
  key: string;
  change: Change;
  seq: bigint;
  ordinal: number;
  floor: number;
  previous: number;
  earlier: Span[];
  payload: Payload | null;
  kind: string | null;
  request: string;
  requests: Buffer;
}

export interface Swept {
  type: "Swept";
  header: Header;
  upTo: number;
  cleaned: boolean;
  rules: number;
}

export interface Task {
  task_id: string;
  context_id: string;
  principal: string;
  direction: string;
  state: string;
  agent_id: string;
  artifact_cursor: bigint;
  push_callback: string;
  created_at: bigint;
  updated_at: bigint;
}

export interface TaskVersion {
  type: "TaskVersion";
  header: Header;
  id: string;
  floor: number;
  owner: string;
  previous: number;
  task: Task;
  document: Payload | null;
  request: string;
  ordinal: number;
  skip: number;
  idOmitsPrincipal: boolean;
}

export interface Term {
  type: "Term";
  header: Header;
  afterVoid: boolean;
}

export interface Unchanged {
  type: "Unchanged";
  header: Header;
}

export type LogRecord =
  | CallMade
  | ChainRestarted
  | ChainTrace
  | ClockSet
  | EventVersion
  | FormatRaised
  | Genesis
  | Importing
  | Purged
  | Rebased
  | Retried
  | StateVersion
  | Swept
  | TaskVersion
  | Term
  | Unchanged;
