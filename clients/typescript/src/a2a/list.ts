import { type ListTasksRequest, taskStateToJSON } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import type { StoredPart } from "../documents/overflow.ts";
import type { StatekeelError } from "../errors.ts";
import type { Outputs } from "../operations.ts";
import type { Statekeel } from "../statekeel.ts";
import { secondOf, type TaskJson } from "./layout.ts";
import { nameOf } from "./names.ts";
import { parseRecord, type TaskRecord, type TaskRecords } from "./records.ts";

/** The store orders by seconds and A2A by milliseconds, so each second that a page touches is read whole. */

const PAGE_SIZE = 100;

interface SortKey {
  at: number;
  id: string;
  /** A cursor of the store's from before this task's second, or "" for the start. */
  cursor: string;
}

/** How many tasks fall in the second where the time filter begins, and how many of those are too early. */
type Boundary = [count: number, early: number];

interface Query {
  client: Statekeel;
  records: TaskRecords;
  filter: { principal: string; context_id?: string; state?: string; updated_since: number };
  since: number;
}

export interface Page {
  tasks: TaskJson[];
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

const newestFirst = (a: SortKey, b: SortKey): number => b.at - a.at || Number(b.id > a.id) - Number(b.id < a.id);

const badToken = (): Error =>
  new RequestMalformedError("pageToken must be the nextPageToken of an earlier answer.");

function readToken(token: string): { after: SortKey; boundary: Boundary } {
  try {
    const [at, id, cursor, count, early] = JSON.parse(Buffer.from(token, "base64url").toString());
    if ([at, count, early].every(Number.isSafeInteger) && typeof id === "string" && typeof cursor === "string")
      return { after: { at, id, cursor }, boundary: [count, early] };
  } catch {
    // Rejected below, like JSON of another shape.
  }
  throw badToken();
}

const tokenOf = ({ at, id, cursor }: SortKey, boundary: Boundary): string =>
  Buffer.from(JSON.stringify([at, id, cursor, ...boundary])).toString("base64url");

/** A page of up to `limit` tasks: fewer, if so many are more than one answer may hold. */
async function fetchPage(query: Query, cursor: string, limit: number): Promise<Outputs["tasks.list"]> {
  try {
    return await query.client.tasks.list({ ...query.filter, limit, ...(cursor && { cursor }) });
  } catch (error) {
    const { code } = error as StatekeelError;
    if (code === "too_large" && limit > 1) return fetchPage(query, cursor, Math.ceil(limit / 4));
    throw cursor && code === "bad_request" ? badToken() : error;
  }
}

/** An id that is too long for a page token is known by its name in the store. */
function sortId({ row, stored }: TaskRecord): string {
  const { id } = stored.task as TaskJson;
  return typeof id === "string" && id.length <= row.task_id.length ? id : row.task_id;
}

/** The `size` tasks that follow `after`, and one more if there is one. */
async function scan(query: Query, size: number, after: SortKey | undefined) {
  let found: (SortKey & { record: TaskRecord })[] = [];
  let unsaved = 0;
  let second = Number.POSITIVE_INFINITY;
  let cursor = after?.cursor ?? "";
  let beforeSecond = cursor;
  for (let limit = size + 1; ; limit = PAGE_SIZE) {
    const answer = await fetchPage(query, cursor, limit);
    for (const listed of answer.tasks.map(parseRecord)) {
      const record = await query.records.current(listed);
      if (!record) {
        unsaved++;
        continue;
      }
      if (listed.row.updated_at < second) [second, beforeSecond] = [listed.row.updated_at, cursor];
      const entry = { at: record.stored.at as number, id: sortId(record), cursor: beforeSecond, record };
      if (entry.at >= query.since && (!after || newestFirst(after, entry) < 0)) found.push(entry);
    }
    found = found.sort(newestFirst).slice(0, size + 1);
    const isSettled = found.length > size && second < secondOf((found[size - 1] as SortKey).at);
    if (isSettled || !answer.cursor) return { found, total: Number(answer.total), unsaved };
    cursor = answer.cursor;
  }
}

/** The boundary's second comes last in the store's order, so a page token carries the count to later pages. */
async function countBoundary(query: Query, total: number, known: Boundary | undefined): Promise<Boundary> {
  const { filter, since } = query;
  if (since % 1000 === 0) return [0, 0];
  const later = await fetchPage(
    { ...query, filter: { ...filter, updated_since: filter.updated_since + 1 } },
    "",
    1,
  );
  const count = total - Number(later.total);
  if (count <= 0) return [0, 0];
  if (known?.[0] === count) return known;
  let early = 0;
  for (let cursor: string | undefined = ""; cursor !== undefined; ) {
    const page = await fetchPage(query, cursor, PAGE_SIZE);
    for (const listed of page.tasks.filter(({ updated_at }) => updated_at === filter.updated_since))
      if (((await query.records.current(parseRecord(listed)))?.stored.at as number) < since) early++;
    ({ cursor } = page);
  }
  return [count, early];
}

/** Spares a list the pieces that it would not show. */
function withoutArtifacts(record: TaskRecord): TaskRecord {
  const parts = record.stored.overflow as StoredPart[] | undefined;
  const overflow = parts?.filter(({ path }) => path[1] !== "artifacts");
  return parts ? { ...record, stored: { ...record.stored, overflow } } : record;
}

function trimmed(task: TaskJson, { includeArtifacts, historyLength }: ListTasksRequest): TaskJson {
  const { artifacts = [], history = [] } = task;
  const start = Math.max(history.length - (historyLength ?? history.length), 0);
  return { ...task, artifacts: includeArtifacts ? artifacts : [], history: history.slice(start) };
}

export async function listPage(
  client: Statekeel,
  records: TaskRecords,
  principal: string,
  params: ListTasksRequest,
): Promise<Page> {
  const { contextId, status, pageSize = 50, pageToken, statusTimestampAfter } = params;
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > 100)
    throw new RequestMalformedError("pageSize must be a whole number from 1 to 100.");
  const since = statusTimestampAfter ? Math.max(Date.parse(statusTimestampAfter), 0) : 0;
  if (Number.isNaN(since))
    throw new RequestMalformedError("statusTimestampAfter must be a time such as 2027-01-02T10:00:00Z.");
  const filter: Query["filter"] = { principal, updated_since: secondOf(since) };
  if (contextId) filter.context_id = nameOf(contextId);
  if (status) filter.state = taskStateToJSON(status);

  const query = { client, records, filter, since };
  const token = pageToken ? readToken(pageToken) : undefined;
  const { found, total, unsaved } = await scan(query, pageSize, token?.after);
  const boundary = await countBoundary(query, total, token?.boundary);
  const tasks: TaskJson[] = [];
  for (const { record } of found.slice(0, pageSize)) {
    const document = await records.open(params.includeArtifacts ? record : withoutArtifacts(record));
    if (document) tasks.push(trimmed(document.tree.task, params));
  }
  return {
    tasks,
    nextPageToken: found.length > pageSize ? tokenOf(found[pageSize - 1] as SortKey, boundary) : "",
    pageSize,
    totalSize: total - boundary[1] - unsaved,
  };
}
