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
  head: Head;
  id: string;
  claim: string;
  call: Call;
  version: number;
  expires_at: bigint | null;
}

export interface ChainRestarted {
  type: "ChainRestarted";
  head: Head;
  id: string;
  chunks: string[];
  ended: Link[];
}

export interface ChainTrace {
  type: "ChainTrace";
  head: Head;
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
  head: Head;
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
  head: Head;
  id: string;
  floor: number;
  owner: string;
  since: number;
  event: TaskEvent;
  request: string;
}

export interface FormatRaised {
  type: "FormatRaised";
  head: Head;
  format: number;
  release: string;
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

export interface Head {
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
  head: Head;
  job: ImportJob | null;
}

export interface Link {
  seq: bigint;
  hash: string;
}

export type Encoding = "identity";

export interface Payload {
  encoding: Encoding;
  digest: string;
  bytes: Buffer;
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
  head: Head;
  purge: Purge | null;
  count: number;
  orphans: number;
  keys: KeyVictim[];
  tasks: TaskVictim[];
  chains: ChainVictim[];
  bound: number;
  previous: number;
}

export interface Retried {
  type: "Retried";
  head: Head;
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
  head: Head;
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
  head: Head;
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
  head: Head;
  id: string;
  floor: number;
  owner: string;
  previous: number;
  task: Task;
  document: Payload | null;
  request: string;
}

export interface Term {
  type: "Term";
  head: Head;
  afterVoid: boolean;
}

export interface Unchanged {
  type: "Unchanged";
  head: Head;
  version: number;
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
  | Retried
  | StateVersion
  | Swept
  | TaskVersion
  | Term
  | Unchanged;
