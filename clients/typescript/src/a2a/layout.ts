import { randomUUID } from "node:crypto";
import { stringifyJson } from "../json.ts";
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

interface Row extends TaskAddress {
  context_id: string;
  state: string;
  created_at: number;
  updated_at: number;
}

/** A document without its task. */
interface Header {
  v: 1;
  /** The status time, in milliseconds. */
  at: number;
  /** The first is a random id of this save. */
  saves: string[];
  /** The chain's head. Only the save that made it has `due`, which is enough to append it again. */
  event: { seq: number; hash: string; due?: { ts: number; prev_hash: string } };
}

export interface Version {
  row: Row;
  header: Header;
  /** The whole document. Text, because callers change the tasks that they are given. */
  text: string;
}

export interface Stored extends Version {
  revision: string;
}

export const stateOf = (task: TaskJson): string => task.status?.state ?? "TASK_STATE_UNSPECIFIED";

export const parseTask = (text: string): TaskJson => JSON.parse(text).task;

export const secondOf = (ms: number): number => Math.floor(ms / 1000);

/** A task without a time gets the clock's, because any purge would take one dated 1970. */
function statusTime(task: TaskJson, unchanged: Version | null): number {
  const given = Date.parse(task.status?.timestamp ?? "");
  return Number.isNaN(given) ? (unchanged?.header.at ?? Date.now()) : Math.max(given, 0);
}

export function eventOf(row: Row, seq: number, due: { ts: number; prev_hash: string }): ChainedEvent {
  const { task_id, context_id, principal, state } = row;
  const kind = `task.${state.replace("TASK_STATE_", "").toLowerCase()}`;
  return { task_id, seq, ts: due.ts, kind, context_id, principal, agent_id: "", state, prev_hash: due.prev_hash };
}

function headAfter(previous: Version | null, row: Row): Header["event"] {
  const { seq, hash } = previous?.header.event ?? { seq: 0, hash: "" };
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
  const saves = [randomUUID().slice(0, 8)];
  const event = headAfter(previous, row);
  return { row, header: { v: 1, at, saves, event }, text: JSON.stringify({ v: 1, at, saves, event, task }) };
}

/** The client reads a number such as 1e20 as a bigint, which the SDK could not send. */
function withoutBigints(document: unknown): [text: string, value: unknown] {
  try {
    return [JSON.stringify(document), document];
  } catch {
    const text = stringifyJson(document);
    return [text, JSON.parse(text)];
  }
}

export function parseRecord(record: object, revision = ""): { stored: Stored; task: TaskJson } {
  const { document, ...row } = record as Row & { document?: unknown };
  const [text, value] = withoutBigints(document ?? {});
  const { v, at, saves, event, task } = value as Header & { task: TaskJson };
  if (v !== 1 || !event || !task) {
    throw new Error(
      `The task ${JSON.stringify(row.task_id)} is not in a layout that this StatekeelTaskStore knows. ` +
        'Upgrade @statekeel/client, or choose a "prefix" that nothing else writes to.',
    );
  }
  return { stored: { row, header: { v, at, saves, event }, text, revision }, task };
}
