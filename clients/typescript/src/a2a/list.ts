import { type ListTasksRequest, taskStateToJSON } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import type { Statekeel } from "../statekeel.ts";
import { parseRecord, secondOf, type TaskJson } from "./layout.ts";
import { nameOf } from "./names.ts";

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

function fetchPage({ client, filter }: Query, cursor: string, limit: number) {
  return client.tasks.list({ ...filter, limit, ...(cursor && { cursor }) }).catch((error) => {
    throw cursor && error.code === "bad_request" ? badToken() : error;
  });
}

/** The `size` tasks that follow `after`, and one more if there is one. */
async function scan(query: Query, size: number, after: SortKey | undefined) {
  let found: (SortKey & { task: TaskJson })[] = [];
  let second = Number.POSITIVE_INFINITY;
  let cursor = after?.cursor ?? "";
  let beforeSecond = cursor;
  for (let limit = size + 1; ; limit = PAGE_SIZE) {
    const answer = await fetchPage(query, cursor, limit);
    for (const record of answer.tasks) {
      const { stored, task } = parseRecord(record);
      if (stored.row.updated_at < second) [second, beforeSecond] = [stored.row.updated_at, cursor];
      const entry = { at: stored.header.at, id: task.id, cursor: beforeSecond, task };
      if (entry.at >= query.since && (!after || newestFirst(after, entry) < 0)) found.push(entry);
    }
    found = found.sort(newestFirst).slice(0, size + 1);
    const isSettled = found.length > size && second < secondOf((found[size - 1] as SortKey).at);
    if (isSettled || !answer.cursor) return { found, total: Number(answer.total) };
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
  for await (const record of query.client.tasks.list.all({ ...filter, limit: PAGE_SIZE })) {
    if (record.updated_at === filter.updated_since && parseRecord(record).stored.header.at < since) early++;
  }
  return [count, early];
}

function trimmed(task: TaskJson, { includeArtifacts, historyLength }: ListTasksRequest): TaskJson {
  const { artifacts = [], history = [] } = task;
  const start = Math.max(history.length - (historyLength ?? history.length), 0);
  return { ...task, artifacts: includeArtifacts ? artifacts : [], history: history.slice(start) };
}

export async function listPage(client: Statekeel, principal: string, params: ListTasksRequest): Promise<Page> {
  const { contextId, status, pageSize = 50, pageToken, statusTimestampAfter } = params;
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > 100)
    throw new RequestMalformedError("pageSize must be a whole number from 1 to 100.");
  const since = statusTimestampAfter ? Math.max(Date.parse(statusTimestampAfter), 0) : 0;
  if (Number.isNaN(since))
    throw new RequestMalformedError("statusTimestampAfter must be a time such as 2027-01-02T10:00:00Z.");
  const filter: Query["filter"] = { principal, updated_since: secondOf(since) };
  if (contextId) filter.context_id = nameOf(contextId);
  if (status) filter.state = taskStateToJSON(status);

  const query = { client, filter, since };
  const token = pageToken ? readToken(pageToken) : undefined;
  const { found, total } = await scan(query, pageSize, token?.after);
  const boundary = await countBoundary(query, total, token?.boundary);
  return {
    tasks: found.slice(0, pageSize).map(({ task }) => trimmed(task, params)),
    nextPageToken: found.length > pageSize ? tokenOf(found[pageSize - 1] as SortKey, boundary) : "",
    pageSize,
    totalSize: total - boundary[1],
  };
}
