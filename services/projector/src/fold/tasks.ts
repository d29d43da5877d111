import {
  type ChainVictim,
  type EventVersion,
  eventChains,
  hold,
  type MutableRows,
  NO_CHAIN,
  type TaskRow,
  type TaskVersion,
  type TaskVictim,
  taskRows,
} from "@statekeel/schemas";
import { putInChain, takeFromChain } from "./chain.ts";

const NO_TASK: TaskRow = {
  orphanId: "",
  task: null,
  document: null,
  offset: -1,
  previous: -1,
  floor: 0,
  owner: "",
  touchedAt: 0,
  chain: NO_CHAIN,
};

export function foldTaskVersion(
  { head, id, floor, owner, previous, task, document }: TaskVersion,
  rows: MutableRows,
): void {
  const key = taskRows.key(id);
  const { offset } = head;
  const chain = rows.get(key)?.chain ?? NO_CHAIN;
  rows.set(key, {
    orphanId: "",
    task,
    document: document && hold(document),
    offset,
    previous,
    floor,
    owner,
    touchedAt: offset,
    chain,
  });
}

export function foldEventVersion({ head, id, floor, owner, since, event }: EventVersion, rows: MutableRows): void {
  const key = taskRows.key(id);
  const row = rows.get(key) ?? NO_TASK;
  const chain = putInChain(
    eventChains,
    id,
    event,
    { offset: head.offset, since, claimsRequest: false },
    row.chain,
    rows,
  );
  rows.set(key, { ...row, orphanId: row.task ? "" : event.task_id, floor, owner, touchedAt: head.offset, chain });
}

export function foldTaskVictim({ id, chunks }: TaskVictim, rows: MutableRows): void {
  rows.set(taskRows.key(id), null);
  for (const chunk of chunks) rows.set(eventChains.chunks.key(id + chunk), null);
}

export function foldEventsVictim(victim: ChainVictim, offset: number, rows: MutableRows): void {
  const key = taskRows.key(victim.id);
  const row = rows.get(key) ?? NO_TASK;
  const { summary } = takeFromChain(eventChains, victim, row.chain, rows);
  // With no event left, whose they were goes too. The log may have dropped every record that said so.
  rows.set(key, { ...(summary.count === 0 && !row.task ? NO_TASK : row), touchedAt: offset, chain: summary });
}
