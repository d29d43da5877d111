/** The records of the log, as JavaScript sees them. The files in `avro/` explain each field. */

/** Raised only for a change that an older Statekeel could misread. */
export const FORMAT_VERSION = 1;

export interface Head {
  offset: number;
  time: number;
  token: string;
  command: string;
  last: boolean;
  epoch: number;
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
  afterVoid: boolean;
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
  epoch: number;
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
  kind: string | null;
  request: string;
  requests: Buffer;
}

export interface Unchanged {
  type: "Unchanged";
  head: Head;
  version: number;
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
  version: 0;
  expires_at: null;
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

export interface Link {
  seq: bigint;
  hash: string;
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

export interface Swept {
  type: "Swept";
  head: Head;
  upTo: number;
  cleaned: boolean;
  rules: number;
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

export type LogRecord =
  | Genesis
  | Term
  | StateVersion
  | Unchanged
  | TaskVersion
  | EventVersion
  | CallMade
  | Purged
  | Swept
  | Importing
  | ClockSet
  | ChainRestarted
  | ChainTrace;
