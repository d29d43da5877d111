import type { PatchOperation, Task, TaskEvent } from "@statekeel/schemas";
import { entryAt } from "../chains/rows.ts";
import { type Decision, type NewRecord, type Next, NOTHING_STORED, type Outcome } from "../core/decision.ts";
import type { Cutoff } from "../core/kind.ts";
import type { LayerPlace } from "../core/layer-place.ts";
import { type LocalRevision, NO_REVISION, revisionOf } from "../core/revisions.ts";
import type { Rows } from "../core/table.ts";
import { ageOf } from "../partition/clock.ts";
import { answerRepeat, type Repeatable, withRetryMark } from "../partition/repeats.ts";
import {
  bytesOfPrevious,
  isWorthLoading,
  type Previous,
  payloadFor,
  placesOfPrevious,
} from "../payloads/encode.ts";
import { NO_REBASES } from "../payloads/layers.ts";
import { patched } from "../payloads/patching.ts";
import { skipsBelow } from "./history.ts";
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

/** Changes a task that is stored. */
export interface TaskPatch extends Omit<TaskPut, "type" | "task" | "owner"> {
  type: "task.patch";
  task: Partial<Task> & Pick<Task, "task_id">;
  /** Of `document` if that is given, else of the stored one. */
  patch: PatchOperation[] | null;
  /** How large the document may become. */
  bytesMax: number;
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
function isOthers({ owner, owners }: Pick<TaskPut, "owner" | "owners">, row: TaskRow | null): boolean {
  return !!owners && !owners.includes(row?.owner || owner);
}

function previousOf(id: string, row: TaskRow | null): Previous | undefined {
  return row?.document ? { rowKey: taskRows.key(id), ref: row.document, rebases: NO_REBASES } : undefined;
}

export function layersToWriteTask({ type, id, document }: TaskPut | TaskPatch, rows: Rows): LayerPlace[] {
  const row = rows.get(taskRows.key(id));
  if (!row?.document || row.document.layers[0]?.bytes) return [];
  const needed =
    type === "task.patch" || (document && isWorthLoading(row.document, document.length, row.ordinal + 1));
  return needed ? placesOfPrevious(previousOf(id, row) as Previous) : [];
}

const standing = (row: TaskRow | null): { index: number; latest: bigint; revision: LocalRevision } => ({
  index: 0,
  latest: 0n,
  revision: row?.task ? revisionOf(row) : NO_REVISION,
});

/** The answer to a write of a task that is a repeat, or whose condition does not hold. */
function earlyAnswer(write: TaskPut | TaskPatch, row: TaskRow | null, rows: Rows): Outcome | undefined {
  const repeat = answerRepeat(write, [row?.requests], rows);
  if (repeat || write.ifRevision === null || write.ifRevision === standing(row).revision) return repeat;
  return { kind: "conflict", cause: "revision", ...standing(row) };
}

function nextVersion(
  write: Omit<TaskPut, "type">,
  patched: boolean,
  rows: Rows,
  { offset, layers }: Next,
): Decision {
  const { id, task, document: bytes, request } = write;
  const row = rows.get(taskRows.key(id));
  const ordinal = (row?.ordinal ?? 0) + 1;
  const version: NewRecord = {
    type: "TaskVersion",
    id,
    ...lifeOf(row, write.owner, offset),
    previous: row?.offset ?? -1,
    task,
    document: bytes && payloadFor({ bytes, offset, ordinal, patched }, previousOf(id, row), layers),
    request,
    ordinal,
    skip: skipsBelow(row?.skips ?? [], ordinal).at(-1) ?? -1,
    idOmitsPrincipal: task.principal !== "" && task.task_id.startsWith(task.principal),
  };
  return withRetryMark(write, id, [version], rows);
}

export function decideTaskPut(put: TaskPut, rows: Rows, next: Next): Decision {
  const row = rows.get(taskRows.key(put.id));
  if (isOthers(put, row)) return { kind: "forbidden" };
  return earlyAnswer(put, row, rows) ?? nextVersion(put, false, rows, next);
}

const NO_DOCUMENT = Buffer.from("null");

export function decideTaskPatch(write: TaskPatch, rows: Rows, next: Next): Decision {
  const { id, owners, patch } = write;
  const row = rows.get(taskRows.key(id));
  if (row?.owner && isOthers({ owner: row.owner, owners }, row)) return { kind: "forbidden" };
  const answer = earlyAnswer(write, row, rows);
  if (answer) return answer;
  if (!row?.task)
    return { kind: "invalid", index: 0, code: "absent", detail: "There is no such task. Put it first." };

  const previous = previousOf(id, row);
  let document = write.document ?? (previous ? bytesOfPrevious(previous, next.layers) : null);
  if (document === undefined) return { kind: "lost" };
  if (patch?.length) {
    const result = patched(document ?? NO_DOCUMENT, patch, write.bytesMax, next.work, standing(row));
    if ("kind" in result) return result;
    document = result.bytes;
  }
  return nextVersion(
    { ...write, owner: row.owner, task: { ...row.task, ...write.task }, document },
    true,
    rows,
    next,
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
