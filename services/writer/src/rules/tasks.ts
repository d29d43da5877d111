import {
  entryAt,
  eventChains,
  NO_VERSION,
  payloadOf,
  type Rows,
  type TaskRow,
  taskRows,
  versionOf,
} from "@statekeel/schemas";
import type { EventAppend, TaskPut } from "../commands.ts";
import { type Decision, NOTHING_STORED } from "./decision.ts";
import { judgeRepeat } from "./repeats.ts";

/** A task id's first record, task or event, settles these for all that follow. */
function lifeOf(row: TaskRow | null, owner: string, offset: number): { floor: number; owner: string } {
  return row?.owner ? { floor: row.floor, owner: row.owner } : { floor: offset, owner };
}

/** Asked first, because even a conflict or a retry would tell of another's task. */
function isOthers({ owner, owners }: TaskPut | EventAppend, row: TaskRow | null): boolean {
  return !!owners && !owners.includes(row?.owner || owner);
}

export function decideTaskPut(put: TaskPut, rows: Rows, offset: number): Decision {
  const { id, task, document, ifVersion, request } = put;
  const row = rows.get(taskRows.key(id));
  if (isOthers(put, row)) return { kind: "forbidden" };
  const repeat = judgeRepeat(put, [row?.requests], rows);
  if (repeat) return repeat;
  if (ifVersion !== null) {
    const version = row?.task ? versionOf(row) : NO_VERSION;
    if (ifVersion !== version) return { kind: "conflict", index: 0, cause: "revision", latest: 0n, version };
  }
  const { floor, owner } = lifeOf(row, put.owner, offset);
  const previous = row?.offset ?? -1;
  return [
    { type: "TaskVersion", id, floor, owner, previous, task, document: document && payloadOf(document), request },
  ];
}

/** An upsert: unlike a call, a different event at the same seq replaces the first. */
export function decideEventAppend(append: EventAppend, rows: Rows, offset: number): Decision {
  const { id, event, request } = append;
  const row = rows.get(taskRows.key(id));
  if (isOthers(append, row)) return { kind: "forbidden" };
  const entry = entryAt(rows.get(eventChains.keyOf(id, event.seq)), event.seq);
  const repeat = judgeRepeat(append, [entry?.requests], rows);
  if (repeat) return repeat;
  if (entry?.ts === event.ts && entry.body.equals(eventChains.pack(event))) return NOTHING_STORED;
  const { floor, owner } = lifeOf(row, append.owner, offset);
  return [{ type: "EventVersion", id, floor, owner, since: entry?.since ?? offset, event, request }];
}
