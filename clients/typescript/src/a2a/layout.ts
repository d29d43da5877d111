import { randomUUID } from "node:crypto";
import type { Document } from "../documents/document.ts";
import { type ChainedEvent, digestOf } from "./digest.ts";
import { nameOf } from "./names.ts";

/** What is stored, as docs/a2a.md describes it. Every later version must read it. */

export type Fields = Record<string, unknown>;

/** What `Task.toJSON` gives. */
export interface TaskJson extends Fields {
  id: string;
  contextId?: string;
  status?: { state?: string; timestamp?: string };
  history?: Fields[];
  artifacts?: Fields[];
  metadata?: Fields;
}

export interface TaskAddress {
  principal: string;
  task_id: string;
}

export interface Row extends TaskAddress {
  context_id: string;
  state: string;
  created_at: number;
  updated_at: number;
}

/** A document without its task. */
interface Header {
  /** The status time, in milliseconds. */
  at: number;
  /** The first is a random id of the save that made the last event. */
  saves: string[];
  /** The chain's head. Only the save that made it has `due`, which is enough to append it again. */
  event: { seq: number; hash: string; due?: { ts: number; prev_hash: string } };
}

export interface TaskDocument extends Header {
  /** 2 if it has parts, which an older client must not take for missing. */
  v: 1 | 2;
  task: TaskJson;
}

export interface Version {
  row: Row;
  tree: TaskDocument;
}

export interface Stored extends Version {
  revision: string;
  document: Document<TaskDocument>;
  /** Whether the version with that revision only holds a piece, so that no patch applies to it. */
  covered: boolean;
}

export const stateOf = (task: TaskJson): string => task.status?.state ?? "TASK_STATE_UNSPECIFIED";

export const secondOf = (ms: number): number => Math.floor(ms / 1000);

/** A task without a time gets the clock's, because any purge would take one dated 1970. */
function statusTime(task: TaskJson, unchanged: Version | null): number {
  const given = Date.parse(task.status?.timestamp ?? "");
  return Number.isNaN(given) ? (unchanged?.tree.at ?? Date.now()) : Math.max(given, 0);
}

export function eventOf(row: Row, seq: number, due: { ts: number; prev_hash: string }): ChainedEvent {
  const { task_id, context_id, principal, state } = row;
  const kind = `task.${state.replace("TASK_STATE_", "").toLowerCase()}`;
  return { task_id, seq, ts: due.ts, kind, context_id, principal, agent_id: "", state, prev_hash: due.prev_hash };
}

function headAfter(previous: Version | null, row: Row): Header["event"] {
  const { seq, hash } = previous?.tree.event ?? { seq: 0, hash: "" };
  if (previous?.row.state === row.state) return { seq, hash };
  const due = { ts: secondOf(Date.now()), prev_hash: hash };
  return { seq: seq + 1, hash: digestOf(eventOf(row, seq + 1, due)), due };
}

export function versionAfter(
  previous: Version | null,
  { principal, task_id }: TaskAddress,
  task: TaskJson,
): Version {
  const state = stateOf(task);
  const at = statusTime(task, previous?.row.state === state ? previous : null);
  const row = {
    task_id,
    principal,
    context_id: nameOf(task.contextId ?? ""),
    state,
    created_at: previous?.row.created_at ?? secondOf(Date.now()),
    updated_at: secondOf(at),
  };
  const event = headAfter(previous, row);
  const saves = previous && !event.due ? previous.tree.saves : [randomUUID().slice(0, 8)];
  return { row, tree: { v: 1, at, saves, event, task } };
}
