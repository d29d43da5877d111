import { entryAt, eventChains, holdsSame, payloadOf, type Rows, type TaskRow, taskRows } from "@statekeel/schemas";
import { type EventAppend, NO_VERSION, type TaskPut } from "../commands.ts";
import { type Decision, sameFields } from "./decision.ts";

/** A task id's first record, task or event, settles these for all that follow. */
function lifeOf(row: TaskRow | null, owner: string, offset: number): { floor: number; owner: string } {
  return row?.owner ? { floor: row.floor, owner: row.owner } : { floor: offset, owner };
}

/** Asked first, because even a conflict or a retry would tell of another's task. */
function isOthers({ owner, owners }: TaskPut | EventAppend, row: TaskRow | null): boolean {
  return !!owners && !owners.includes(row?.owner || owner);
}

function isRetry({ task, document, ifVersion }: TaskPut, row: TaskRow): boolean {
  const sameDocument = document ? holdsSame(row.document, document) : row.document === null;
  return row.task !== null && ifVersion === row.previous && sameDocument && sameFields(task, row.task);
}

export function decideTaskPut(put: TaskPut, rows: Rows, offset: number): Decision {
  const { id, task, document, ifVersion } = put;
  const row = rows.get(taskRows.key(id));
  if (isOthers(put, row)) return { kind: "forbidden" };
  const version = row?.offset ?? NO_VERSION;
  if (ifVersion !== null && ifVersion !== version) {
    if (row && isRetry(put, row)) return { kind: "stored", versions: [version] };
    return { kind: "conflict", index: 0, cause: "revision", latest: 0n, version };
  }
  const { floor, owner } = lifeOf(row, put.owner, offset);
  return [
    { type: "TaskVersion", id, floor, owner, previous: version, task, document: document && payloadOf(document) },
  ];
}

/** An upsert: unlike a call, a different event at the same seq replaces the first. */
export function decideEventAppend(append: EventAppend, rows: Rows, offset: number): Decision {
  const { id, event } = append;
  const row = rows.get(taskRows.key(id));
  if (isOthers(append, row)) return { kind: "forbidden" };
  const entry = entryAt(rows.get(eventChains.keyOf(id, event.seq)), event.seq);
  if (entry?.ts === event.ts && entry.body.equals(eventChains.pack(event)))
    return { kind: "stored", versions: [entry.offset] };
  const { floor, owner } = lifeOf(row, append.owner, offset);
  return [{ type: "EventVersion", id, floor, owner, since: entry?.since ?? offset, event }];
}
