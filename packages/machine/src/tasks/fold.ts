import { present } from "@statekeel/base";
import type { ChainVictim, EventVersion, TaskVersion, TaskVictim } from "@statekeel/schemas";
import { putInChain, takeFromChain } from "../chains/fold.ts";
import { entryAt, NO_CHAIN } from "../chains/rows.ts";
import { idOf } from "../core/ids.ts";
import { NO_REQUESTS, withRequest } from "../core/requests.ts";
import type { MutableRows } from "../core/table.ts";
import { SALT } from "../partition/rows.ts";
import { payloadRefOf } from "../payloads/layers.ts";
import { skipsBelow } from "./history.ts";
import { eventChains, type TaskRow, taskRows } from "./rows.ts";

const NO_TASK: TaskRow = {
  orphanId: "",
  task: null,
  document: null,
  ordinal: 0,
  skips: [],
  offset: -1,
  epoch: 0,
  time: 0,
  requests: NO_REQUESTS,
  floor: 0,
  owner: "",
  reassigned: false,
  touchedAt: 0,
  chain: NO_CHAIN,
};

/** A task id with neither a task nor an event. Every record of it below `offset` is purged, and so is whose they were. */
export const emptiedAt = (offset: number): TaskRow => ({ ...NO_TASK, floor: offset, touchedAt: offset });

export function foldTaskVersion(
  { header, id, floor, owner, task, document, request, ordinal: stated }: TaskVersion,
  rows: MutableRows,
): void {
  const key = taskRows.key(id);
  const { offset, epoch, time } = header;
  const before = rows.get(key) ?? NO_TASK;
  const { chain, requests } = before;
  const ordinal = stated || (before.floor === floor ? before.ordinal : 0) + 1;
  rows.set(key, {
    orphanId: "",
    task,
    document: document && payloadRefOf(document, offset, before.document),
    ordinal,
    skips: ordinal === 1 ? [offset] : [...skipsBelow(before.skips, ordinal), offset],
    offset,
    epoch,
    time,
    requests: withRequest(requests, request, header, BigInt(ordinal)),
    floor,
    owner,
    reassigned: idOf(present(rows.get(SALT), "the salt"), task.principal) !== owner,
    touchedAt: offset,
    chain,
  });
}

export function foldEventVersion(
  { header, id, floor, owner, since, event, request }: EventVersion,
  rows: MutableRows,
): void {
  const key = taskRows.key(id);
  const row = rows.get(key) ?? NO_TASK;
  const replaced = entryAt(rows.get(eventChains.keyOf(id, event.seq)), event.seq);
  const requests = withRequest(replaced?.requests ?? NO_REQUESTS, request, header);
  const chain = putInChain(
    eventChains,
    id,
    event,
    header,
    { since, hasRequestKey: false, requests },
    row.chain,
    rows,
  );
  rows.set(key, { ...row, orphanId: row.task ? "" : event.task_id, floor, owner, touchedAt: header.offset, chain });
}

export function foldTaskVictim({ id, chunks }: TaskVictim, rows: MutableRows): void {
  rows.set(taskRows.key(id), null);
  for (const chunk of chunks) rows.set(eventChains.chunks.key(id + chunk), null);
}

export function foldEventsVictim(victim: ChainVictim, offset: number, rows: MutableRows): void {
  const key = taskRows.key(victim.id);
  const row = rows.get(key) ?? NO_TASK;
  const { summary } = takeFromChain(eventChains, victim, row.chain, rows);
  rows.set(key, {
    ...(summary.count === 0 && !row.task ? emptiedAt(offset) : row),
    touchedAt: offset,
    chain: summary,
  });
}
