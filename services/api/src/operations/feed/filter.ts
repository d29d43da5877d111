import { isChange, subjectOf } from "@statekeel/machine";
import { type LogRecord, Problem, type Purged, type Stream } from "@statekeel/schemas";
import { identifier, text } from "@statekeel/schemas/fields";
import { z } from "zod";
import { authorize, keyRangesToList } from "../../access/authorize.ts";
import { reachesKey, type Token } from "../../access/token.ts";
import type { Store } from "../../store/store.ts";
import { ownersFor } from "../../store/task-owners.ts";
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
export interface WatchFilter {
  stream: Stream;
  payloads: boolean;
  /** The `nameOf` each such record begins with this, unless it is a purge. */
  start: string;
  wants(record: LogRecord): boolean;
  noticeOf(step: Purged): Notice | undefined;
}

/** The key, task id or principal by which watchers are looked up. */
export function nameOf(record: LogRecord): string | undefined {
  const subject = subjectOf(record);
  return subject && (subject.key ?? subject.taskId ?? subject.principal);
}

/** A watch needs what the list of the same records needs. Throws a `Problem` if the token lacks that. */
export function filterOf(store: Store, query: WatchQuery, token: Token): WatchFilter {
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
    keyRangesToList(token, prefix);
  } else {
    authorize(token, "tasks.list", { principal });
  }

  const owners = ownersFor(store, token);
  const owner = principal === undefined ? undefined : store.ids.ofPrincipal(principal);
  const noticeOf = noticesFor(store, token, {
    prefix,
    task_id,
    principal: stream === "calls" ? principal : undefined,
  });

  return {
    noticeOf,
    stream: stream === "state" ? "envelopes" : stream,
    payloads: query.payloads !== "false",
    start: stream === "tasks" ? (task_id ?? "") : (principal ?? prefix),
    wants(record) {
      if (record.type === "Purged") return noticeOf(record) !== undefined;
      const subject = subjectOf(record);
      if (!subject || !isChange(record)) return false;
      if (subject.key !== undefined) return subject.key.startsWith(prefix) && reachesKey(token, subject.key);
      return (
        subject.taskId === (task_id ?? subject.taskId) &&
        (principal === undefined || subject.principal === principal || subject.owner === owner) &&
        (owners?.includes(subject.owner) ?? true)
      );
    },
  };
}
