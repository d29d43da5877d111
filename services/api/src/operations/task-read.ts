import {
  inlineBytes,
  type LocalRevision,
  layerOffsets,
  NO_REBASES,
  offsetOf,
  revisionOf,
  sizeOfPayload,
  stepBack,
  type TaskRow,
  taskRows,
} from "@statekeel/machine";
import { ENVELOPE_BYTES_DEFAULT, type Input, RawJson, type Task, type TaskVersion } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { NEVER_LOCKED } from "../store/import-lock.ts";
import type { PartitionReader } from "../store/partition-reader.ts";
import { latestPayload, lostPayload } from "../store/payloads.ts";
import type { Store } from "../store/store.ts";
import { ownTask } from "../store/task-owners.ts";

export type WholeTask = Input<"tasks.put">["task"];

/** Null unless the log has a version of a task there. */
async function versionAt(reader: PartitionReader, offset: number, caller: Caller): Promise<TaskVersion | null> {
  const record = await caller.memory.fetch(
    ENVELOPE_BYTES_DEFAULT,
    () => reader.record(offset, caller),
    () => 0,
  );
  return record?.type === "TaskVersion" ? record : null;
}

/** The version with this ordinal, of a task whose row is this. Null if the log lacks one on the way. */
async function versionNumbered(
  reader: PartitionReader,
  row: TaskRow,
  wanted: number,
  caller: Caller,
): Promise<TaskVersion | null> {
  for (let { offset, ordinal } = row; ; ) {
    const record = await versionAt(reader, offset, caller);
    if (!record || ordinal === wanted) return record;
    ({ offset, ordinal } = stepBack(record, ordinal, wanted));
  }
}

/** Null unless the revision is one of this task's, and not its first. */
async function versionBefore(
  reader: PartitionReader,
  row: TaskRow,
  localRevision: LocalRevision,
  caller: Caller,
): Promise<TaskVersion | null> {
  const offset = offsetOf(localRevision) ?? -1;
  const later = offset >= row.floor && offset <= row.offset ? await versionAt(reader, offset, caller) : null;
  if (!later || later.task.task_id !== row.task?.task_id || revisionOf(later.header) !== localRevision) return null;
  return later.previous < row.floor ? null : versionAt(reader, later.previous, caller);
}

/** Null if the task was purged and erased since its row was read. */
async function explainLoss(store: Store, row: TaskRow, task: Task, caller: Caller): Promise<null> {
  const { reader } = store.partition("tasks", task.task_id);
  if ((await reader.row(taskRows.key(store.ids.of(task.task_id)), caller, NEVER_LOCKED))?.floor !== row.floor)
    return null;
  throw lostPayload();
}

/** Null if the row has no task, or no longer has. */
export async function wholeTask(store: Store, row: TaskRow, caller: Caller): Promise<WholeTask | null> {
  const { task, document: ref } = row;
  if (!task || !ref) return task;
  const { reader } = store.partition("tasks", task.task_id);
  const bytes =
    inlineBytes(ref) ??
    (await latestPayload(
      reader,
      { rowKey: taskRows.key(store.ids.of(task.task_id)), ref, rebases: NO_REBASES },
      caller,
    ));
  return bytes ? { ...task, document: new RawJson(bytes) } : explainLoss(store, row, task, caller);
}

const ABSENT = { task: null, revision: "" };

export const getTask: Handler<"tasks.get"> = async (
  store,
  { task_id, seq, before_revision, unless_revision },
  caller,
) => {
  const { row } = await ownTask(store, task_id, caller);
  const ordinal = Number(seq ?? row?.ordinal);
  if (!row?.task || ordinal > row.ordinal) return ABSENT;
  const { reader } = store.partition("tasks", task_id);
  let earlier: TaskVersion | null | undefined;
  if (before_revision) earlier = await versionBefore(reader, row, store.revisions.parse(before_revision), caller);
  else if (ordinal < row.ordinal)
    earlier =
      (await versionNumbered(reader, row, ordinal, caller)) ?? (await explainLoss(store, row, row.task, caller));
  if (earlier === null) return ABSENT;
  const localRevision = revisionOf(earlier?.header ?? row);
  const revision = store.revisions.format(localRevision);
  if (unless_revision && store.revisions.parse(unless_revision) === localRevision)
    return { task: null, revision, unchanged: true };
  const task = await wholeTask(store, earlier ? asOf(row, earlier) : row, caller);
  return task ? { task, revision } : ABSENT;
};

/** The row as far as it says what an earlier version was. */
function asOf(row: TaskRow, { header, task, document }: TaskVersion): TaskRow {
  const layers =
    document && layerOffsets(document, header.offset).map((offset) => ({ offset, stored: 0, bytes: null }));
  return { ...row, task, document: document && layers && { size: sizeOfPayload(document), layers } };
}
