import type { Task, TaskEvent } from "@statekeel/schemas";
import { entryAt } from "../chains/rows.ts";
import { type Decision, type Next, NOTHING_STORED } from "../core/decision.ts";
import type { Cutoff } from "../core/kind.ts";
import { payloadOf } from "../core/payload.ts";
import { type LocalRevision, NO_REVISION, revisionOf } from "../core/revisions.ts";
import type { Rows } from "../core/table.ts";
import { ageOf } from "../partition/clock.ts";
import { answerRepeat, type Repeatable, withRetryMark } from "../partition/repeats.ts";
import { eventChains, type TaskRow, TERMINAL_STATES, taskRows } from "./rows.ts";

export interface TaskPut extends Repeatable {
  type: "task.put";
  id: string;
  /** The id of the task's principal. */
  owner: string;
  /** Those that the task id may belong to, or null for anyone. */
  owners: string[] | null;
  task: Task;
  document: Buffer | null;
  ifRevision: LocalRevision | null;
}

export interface EventAppend extends Repeatable {
  type: "event.append";
  id: string;
  owner: string;
  owners: string[] | null;
  event: TaskEvent;
}

/** A task id's first record, task or event, settles these for all that follow. */
function lifeOf(row: TaskRow | null, owner: string, offset: number): { floor: number; owner: string } {
  return row?.owner ? { floor: row.floor, owner: row.owner } : { floor: offset, owner };
}

/** Asked first, because even a conflict or a retry would tell of another's task. */
function isOthers({ owner, owners }: TaskPut | EventAppend, row: TaskRow | null): boolean {
  return !!owners && !owners.includes(row?.owner || owner);
}

export function decideTaskPut(put: TaskPut, rows: Rows, { offset }: Next): Decision {
  const { id, task, document, ifRevision, request } = put;
  const row = rows.get(taskRows.key(id));
  if (isOthers(put, row)) return { kind: "forbidden" };
  const repeat = answerRepeat(put, [row?.requests], rows);
  if (repeat) return repeat;
  if (ifRevision !== null) {
    const revision = row?.task ? revisionOf(row) : NO_REVISION;
    if (ifRevision !== revision) return { kind: "conflict", index: 0, cause: "revision", latest: 0n, revision };
  }
  const { floor, owner } = lifeOf(row, put.owner, offset);
  const previous = row?.offset ?? -1;
  return withRetryMark(
    put,
    id,
    [{ type: "TaskVersion", id, floor, owner, previous, task, document: document && payloadOf(document), request }],
    rows,
  );
}

/** An upsert: unlike a call, a different event at the same seq replaces the first. */
export function decideEventAppend(append: EventAppend, rows: Rows, { offset }: Next): Decision {
  const { id, event, request } = append;
  const row = rows.get(taskRows.key(id));
  if (isOthers(append, row)) return { kind: "forbidden" };
  const entry = entryAt(rows.get(eventChains.keyOf(id, event.seq)), event.seq);
  const repeat = answerRepeat(append, [entry?.requests], rows);
  if (repeat) return repeat;
  if (entry?.ts === event.ts && entry.body.equals(eventChains.pack(event))) return NOTHING_STORED;
  const { floor, owner } = lifeOf(row, append.owner, offset);
  return withRetryMark(
    append,
    id,
    [{ type: "EventVersion", id, floor, owner, since: entry?.since ?? offset, event, request }],
    rows,
  );
}

export function isTaskDue(row: TaskRow | null, { before, bound, corrections }: Cutoff): boolean {
  if (!row?.task || !TERMINAL_STATES.includes(row.task.state)) return false;
  return row.touchedAt < bound && ageOf(row.task.updated_at, row, corrections) < before;
}
