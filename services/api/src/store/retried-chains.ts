import {
  ageOf,
  type EventAppend,
  entryAt,
  eventChains,
  firstAnswer,
  type Outcome,
  offsetOf,
  storedAs,
  type TaskPatch,
  type TaskPut,
  taskRows,
} from "@statekeel/machine";
import { outcomeUnknown } from "./outcomes.ts";
import type { PurgeSummary } from "./purge-summaries.ts";
import type { RetrySearch } from "./retry-search.ts";
import { mayOwn } from "./task-owners.ts";

const FORBIDDEN = { kind: "forbidden" } as const;

/** Whether a purge could have taken a task, an event or a call of this id, whose own time is `ts`. */
export function mayTake(search: RetrySearch, id: string, ts = 0n): (step: PurgeSummary) => boolean {
  const earliestAge = ageOf(ts, { offset: 0, time: search.sinceMs }, []);
  return ({ before, ids, chains }) => ids.has(id) || (chains.has(id) && earliestAge < (before ?? 0n));
}

export async function findTaskWrite(
  search: RetrySearch,
  { id, owners, request, ifRevision }: TaskPut | TaskPatch,
): Promise<Outcome | undefined> {
  const { reader, end, caller } = search;
  const [row = null] = await reader.rows([taskRows.key(id)], end, caller);
  if (!mayOwn(owners, row)) return FORBIDDEN;
  const remembered = firstAnswer(request, [row?.requests]);
  if (remembered) return remembered;
  const condition = offsetOf(ifRevision ?? "") ?? -1;
  for (let offset = search.beyond(row?.requests)?.offset ?? -1; offset > condition; ) {
    const record = await reader.record(offset, caller);
    if (record?.type !== "TaskVersion" || !search.includes(record.header)) break;
    if (record.request === request) return storedAs([record]);
    offset = record.previous;
  }
  await search.checkPurges(({ ids }) => ids.has(id));
  return undefined;
}

export async function findEvent(
  search: RetrySearch,
  { id, owners, request, event }: EventAppend,
): Promise<Outcome | undefined> {
  const { reader, end, caller } = search;
  const [[row = null], [chunk = null]] = await Promise.all([
    reader.rows([taskRows.key(id)], end, caller),
    reader.rows([eventChains.keyOf(id, event.seq)], end, caller),
  ]);
  if (!mayOwn(owners, row)) return FORBIDDEN;
  const requests = entryAt(chunk, event.seq)?.requests;
  const remembered = firstAnswer(request, [requests]);
  if (remembered) return remembered;
  if (search.beyond(requests)) throw outcomeUnknown("its event has been replaced many times since");
  await search.checkPurges(mayTake(search, id, event.ts));
  return undefined;
}
