import type { EventVersion, LogRecord, Purged, Stream, Task, TaskEvent, TaskVersion } from "@statekeel/schemas";
import { Problem } from "@statekeel/schemas";
import { identifier, text } from "@statekeel/schemas/fields";
import { z } from "zod";
import { authorize, spansToList } from "../access/authorize.ts";
import { ownersFor } from "../access/owners.ts";
import type { Token } from "../access/token.ts";
import { reachesKey, reachesPrincipal } from "../access/token.ts";
import type { Store } from "../store/store.ts";
import { type Notice, noticesFor } from "./victims.ts";

export const WATCH_QUERY = z.strictObject({
  stream: z.enum(["state", "tasks", "calls"], { error: "must be state, tasks or calls" }),
  prefix: text().optional().describe("For state: plain bytes."),
  task_id: identifier.optional().describe("For tasks."),
  principal: text().optional().describe("For tasks and calls."),
  payloads: z
    .enum(["true", "false"], { error: "must be true or false" })
    .optional()
    .describe("False leaves out envelopes and documents."),
  from: z.enum(["start", "now"], { error: "must be start or now" }).optional(),
});

export type WatchQuery = z.output<typeof WATCH_QUERY>;

const FILTERS = { state: ["prefix"], tasks: ["task_id", "principal"], calls: ["principal"] };

/** Which records a watcher wants, and may see. */
export interface Interest {
  stream: Stream;
  payloads: boolean;
  /** The `subjectsOf` each such record include one that begins with this, unless it is a purge. */
  start: string;
  wants(record: LogRecord): boolean;
  noticeOf(step: Purged): Notice | undefined;
}

export function subjectsOf(record: LogRecord): string[] {
  if (record.type === "StateVersion") return [record.key];
  if (record.type === "CallMade") return [record.call.principal];
  if (record.type !== "TaskVersion" && record.type !== "EventVersion") return [];
  const { task_id, principal } = "task" in record ? record.task : record.event;
  return [`t${task_id}`, `p${principal}`, `o${record.owner}`];
}

/** A watch needs what the list of the same records needs. Throws a `Problem` if the token lacks that. */
export function interestOf(store: Store, query: WatchQuery, token: Token): Interest {
  const { stream, prefix = "", task_id, principal } = query;
  const stray = Object.keys(query).find(
    (name) => !["stream", "from", "payloads", ...FILTERS[stream]].includes(name),
  );
  if (stray)
    throw new Problem(
      "bad_request",
      `The stream ${stream} has no filter "${stray}". It has ${FILTERS[stream].join(" and ")}.`,
    );
  if (stream === "state") {
    authorize(token, "state.list", { prefix });
    spansToList(token, prefix);
  } else {
    authorize(token, "tasks.list", { principal });
  }

  const owners = ownersFor(store, token);
  const owner = principal === undefined ? undefined : store.principalId(principal);
  const wantsTask = (record: TaskVersion | EventVersion, named: Task | TaskEvent): boolean =>
    named.task_id === (task_id ?? named.task_id) &&
    (principal === undefined || named.principal === principal || record.owner === owner) &&
    (owners?.includes(record.owner) ?? true);
  const noticeOf = noticesFor(store, token, {
    prefix,
    task_id,
    principal: stream === "calls" ? principal : undefined,
  });

  return {
    noticeOf,
    stream: stream === "state" ? "envelopes" : stream,
    payloads: query.payloads !== "false",
    start: stream === "tasks" ? (task_id === undefined ? "" : `t${task_id}`) : (principal ?? prefix),
    wants(record) {
      switch (record.type) {
        case "StateVersion":
          return record.key.startsWith(prefix) && reachesKey(token, record.key);
        case "TaskVersion":
          return wantsTask(record, record.task);
        case "EventVersion":
          return wantsTask(record, record.event);
        case "CallMade":
          return (
            record.call.principal === (principal ?? record.call.principal) &&
            reachesPrincipal(token, record.call.principal)
          );
        case "Purged":
          return noticeOf(record) !== undefined;
        default:
          return false;
      }
    },
  };
}
