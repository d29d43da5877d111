import { type ListTasksRequest, taskStateToJSON } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import type { Statekeel } from "../statekeel.ts";
import { open, secondOf, type TaskJson } from "./layout.ts";
import { nameOf } from "./names.ts";

/** The store orders by seconds and A2A by milliseconds, so each second that a page touches is read whole. */

const STEP = 100;

interface Position {
  at: number;
  id: string;
  /** A cursor of the store's from before this task's second, or "" for the start. */
  cursor: string;
}

/** How many tasks the time filter's own second holds, and how many of those are too early. */
type Edge = [held: number, early: number];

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

const newestFirst = (a: Position, b: Position): number => b.at - a.at || Number(b.id > a.id) - Number(b.id < a.id);

const badToken = (): Error =>
  new RequestMalformedError("pageToken must be the nextPageToken of an earlier answer.");

function readToken(token: string): { after: Position; edge: Edge } {
  try {
    const [at, id, cursor, held, early] = JSON.parse(Buffer.from(token, "base64url").toString());
    if ([at, held, early].every(Number.isSafeInteger) && typeof id === "string" && typeof cursor === "string")
      return { after: { at, id, cursor }, edge: [held, early] };
  } catch {
    // Refused below, like JSON of another shape.
  }
  throw badToken();
}

const tokenOf = ({ at, id, cursor }: Position, edge: Edge): string =>
  Buffer.from(JSON.stringify([at, id, cursor, ...edge])).toString("base64url");

function step({ client, filter }: Query, cursor: string, limit: number) {
  return client.tasks.list({ ...filter, limit, ...(cursor && { cursor }) }).catch((error) => {
    throw cursor && error.code === "bad_request" ? badToken() : error;
  });
}

/** The `size` tasks that follow `after`, and one more if there is one. */
async function scan(query: Query, size: number, after: Position | undefined) {
  let found: (Position & { task: TaskJson })[] = [];
  let second = Number.POSITIVE_INFINITY;
  let cursor = after?.cursor ?? "";
  let beforeSecond = cursor;
  for (let limit = size + 1; ; limit = STEP) {
    const answer = await step(query, cursor, limit);
    for (const record of answer.tasks) {
      const { stored, task } = open(record);
      if (stored.row.updated_at < second) [second, beforeSecond] = [stored.row.updated_at, cursor];
      const entry = { at: stored.header.at, id: task.id, cursor: beforeSecond, task };
      if (entry.at >= query.since && (!after || newestFirst(after, entry) < 0)) found.push(entry);
    }
    found = found.sort(newestFirst).slice(0, size + 1);
    const isSettled = found.length > size && second < secondOf((found[size - 1] as Position).at);
    if (isSettled || !answer.cursor) return { found, total: Number(answer.total) };
    cursor = answer.cursor;
  }
}

/** The edge's second comes last in the store's order, so a page token carries the count to later pages. */
async function edgeOf(query: Query, total: number, known: Edge | undefined): Promise<Edge> {
  const { filter, since } = query;
  if (since % 1000 === 0) return [0, 0];
  const later = await step({ ...query, filter: { ...filter, updated_since: filter.updated_since + 1 } }, "", 1);
  const held = total - Number(later.total);
  if (held <= 0) return [0, 0];
  if (known?.[0] === held) return known;
  let early = 0;
  let cursor = "";
  do {
    const answer = await step(query, cursor, STEP);
    for (const record of answer.tasks) {
      if (record.updated_at === filter.updated_since && open(record).stored.header.at < since) early++;
    }
    cursor = answer.cursor ?? "";
  } while (cursor);
  return [held, early];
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
  const edge = await edgeOf(query, total, token?.edge);
  return {
    tasks: found.slice(0, pageSize).map(({ task }) => trimmed(task, params)),
    nextPageToken: found.length > pageSize ? tokenOf(found[pageSize - 1] as Position, edge) : "",
    pageSize,
    totalSize: total - edge[1],
  };
}
