import { BIGINT, type Task, type TaskEvent } from "@statekeel/schemas";
import { CHAIN_SUMMARY, type ChainSummary, DIGEST, defineChain } from "../chains/rows.ts";
import { shortHash } from "../core/ids.ts";
import { defineIndex, defineTable, sortable } from "../core/table.ts";
import { isDated } from "../partition/clock.ts";
import { PAYLOAD_REF, type PayloadRef, weightOfRef } from "../payloads/layers.ts";

/** A closed list, because a wrong guess would delete work. */
export const TERMINAL_STATES: readonly string[] = [
  "completed",
  "failed",
  "canceled",
  "rejected",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_CANCELLED",
  "TASK_STATE_REJECTED",
];

/** Everything about one task id. Its events may come before its task. */
export interface TaskRow {
  /** The task id, while there is no task to hold it but there are events. */
  orphanId: string;
  task: Task | null;
  document: PayloadRef | null;
  /** How many versions the task has. */
  ordinal: number;
  /** See `history.ts`. The last is the latest version. */
  skips: readonly number[];
  /** Of the task's latest version, or -1. */
  offset: number;
  epoch: number;
  time: number;
  /** See `requests.ts`. */
  requests: Buffer;
  floor: number;
  owner: string;
  /** Whether the task names another principal than its owner. */
  reassigned: boolean;
  /** The offset of the last record that changed the row. */
  touchedAt: number;
  chain: ChainSummary;
}

/**
 * A task is indexed four times: under no filter, its principal, its context, and both. Each entry goes
 * on with its state's bucket, its time and its id. A list that names no state merges the buckets, which
 * are few and fixed. That keeps pages and totals cheap for every filter, at half the entries.
 */
const BUCKETED_STATES = [
  ...TERMINAL_STATES,
  ...["submitted", "working", "input-required", "auth-required"],
  ...["SUBMITTED", "WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED"].map((state) => `TASK_STATE_${state}`),
];
const BUCKETS = new Map(BUCKETED_STATES.map((state, index) => [state, String.fromCharCode(0x61 + index)]));
/** Holds every other state. Each of those has a bucket of its own besides. */
const OTHER_BUCKET = "?";

/** Index prefix, followed by the id of each row that has events and no task. */
export const ORPHANS = defineIndex("O");
/** Index prefix, followed by the store's time and the id of each terminal task that has no time of its own. */
export const UNDATED_TASKS = defineIndex("U");

const [TASKS, REASSIGNED_TO, REASSIGNED_FROM] = [defineIndex("T"), defineIndex("M"), defineIndex("N")];

/** Short, and never the beginning of another text's tag. */
function tag(text: string): string {
  return text.length <= 40 ? String.fromCharCode(0x30 + text.length) + text : `~${shortHash(text)}`;
}

const bucketOf = (state: string): string => BUCKETS.get(state) ?? `=${tag(state)}`;

export interface TaskFilter {
  principal?: string | null | undefined;
  context_id?: string | null | undefined;
  state?: string | null | undefined;
}

/** The index prefixes under which the matching tasks are, each task under exactly one. */
export function taskPrefixes({ principal, context_id, state }: TaskFilter): string[] {
  const lead = `${TASKS}${principal == null ? "*" : tag(principal)}${context_id == null ? "*" : tag(context_id)}`;
  return (state == null ? [...BUCKETS.values(), OTHER_BUCKET] : [bucketOf(state)]).map((bucket) => lead + bucket);
}

/** What follows such a prefix. */
export const taskSortKey = (task: Task): string => sortable(task.updated_at) + task.task_id;

/** The index prefixes under which a reassigned task has its id: by the principal that it names, and by its owner. */
export const reassignedTo = (principal: string): string => `${REASSIGNED_TO}${tag(principal)}`;
export const reassignedFrom = (owner: string): string => `${REASSIGNED_FROM}${owner}`;

function taskIndexEntries({ task, chain, time, owner, reassigned }: TaskRow, id: string): string[] {
  if (!task) return chain.count > 0 ? [ORPHANS + id] : [];
  const [principal, context] = [tag(task.principal), tag(task.context_id)];
  const leads = [`${TASKS}**`, `${TASKS}${principal}*`, `${TASKS}*${context}`, `${TASKS}${principal}${context}`];
  const place = taskSortKey(task);
  const under = (bucket: string): string[] => leads.map((lead) => lead + bucket + place);
  const indexEntries = under(bucketOf(task.state));
  if (!BUCKETS.has(task.state)) indexEntries.push(...under(OTHER_BUCKET));
  if (!isDated(task.updated_at) && TERMINAL_STATES.includes(task.state))
    indexEntries.push(UNDATED_TASKS + sortable(time) + id);
  if (reassigned) indexEntries.push(reassignedTo(task.principal) + id, reassignedFrom(owner) + id);
  return indexEntries;
}

function textLength(task: Task | null): number {
  if (!task) return 0;
  const { task_id, context_id, principal, direction, state, agent_id, push_callback } = task;
  return [task_id, context_id, principal, direction, state, agent_id, push_callback].reduce(
    (sum, text) => sum + text.length,
    0,
  );
}

export const taskRows = defineTable<TaskRow>(
  "t",
  {
    orphanId: "string",
    task: ["null", "statekeel.Task"],
    document: ["null", PAYLOAD_REF],
    ordinal: "long",
    skips: { type: "array", items: "long" },
    offset: "long",
    epoch: "int",
    time: "long",
    requests: "bytes",
    floor: "long",
    owner: "string",
    reassigned: "boolean",
    touchedAt: "long",
    chain: CHAIN_SUMMARY,
  },
  {
    indexEntries: taskIndexEntries,
    weight: (row) => 300 + textLength(row.task) + row.requests.length + weightOfRef(row.document),
  },
);

export const eventChains = defineChain<TaskEvent>("e", "task_id", {
  kind: "string",
  context_id: "string",
  principal: "string",
  agent_id: "string",
  state: "string",
  request_id: "string",
  prev_hash: DIGEST,
  hash: DIGEST,
  digest_version: ["null", BIGINT],
});
