import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "./connection.ts";
import { StatekeelError } from "./errors.ts";
import { parseEvents } from "./event-stream.ts";
import { type Integer, parseJson, trustedJson } from "./json.ts";
import type { Call, Task, TaskEvent } from "./operations.ts";
import type { CallOptions } from "./pending-call.ts";
import { backoffMs } from "./retry.ts";
import type { Payload, StateEnvelope } from "./types.ts";

export interface WatchInput {
  stream: "state" | "tasks" | "calls";
  prefix?: string | undefined;
  task_id?: string | undefined;
  principal?: string | undefined;
  /** False leaves out envelopes and documents. */
  payloads?: boolean | undefined;
  /** The default is now. */
  from?: "start" | "now" | undefined;
  /** Go on after the change that had this cursor. */
  cursor?: string | undefined;
}

export interface WatchOptions extends Pick<CallOptions, "signal" | "raw" | "attempts" | "onRetry"> {
  /** Called with the cursor on connecting and with each heartbeat. Every change after its first call will come. */
  onCursor?: ((cursor: string) => void) | undefined;
}

export type Change<Raw extends boolean = false> = {
  time: string;
  token: string;
  cursor: string;
} /** A key that keeps no history comes without its envelope. */ & (
  | {
      type: "put" | "tombstone" | "delete";
      key: string;
      seq: Integer;
      revision: string;
      state?: Payload<Raw, StateEnvelope>;
    }
  | { type: "task"; task_id: string; revision: string; task: Task<Raw> }
  | { type: "event"; task_id: string; event: TaskEvent }
  | { type: "call"; principal: string; call: Call }
  | {
      type: "purge";
      count: number;
      orphans: number;
      /** See `victimsOf`. Absent for a purge that 0.2.0 made. */
      victims?: Victim[];
      salt: string;
      purge?: { id: string; kind: string; time: string; before: Integer | null; retention: boolean };
    }
);

/** What a purge took of one name: a key's versions (`all`, or only earlier ones), a task with its events, or some seqs of a chain. */
export type Victim = { digest: string } & (
  | { type: "key"; all: boolean }
  | { type: "task" }
  | { type: "events" | "calls"; seqs: Integer[] }
);

/** What a purge took of a key, a task id or a principal. The store no longer knows the name, so the watcher supplies it. */
export function victimsOf({ salt, victims = [] }: { salt: string; victims?: Victim[] }, name: string): Victim[] {
  const digest = hash("sha256", salt + name, "base64url").slice(0, DIGEST_LENGTH);
  return victims.filter((victim) => victim.digest === digest);
}

const DIGEST_LENGTH = 22;

/** The store sends a heartbeat every 5 s, and may keep a request waiting for up to 8 s. */
const IDLE_TIMEOUT_MS = 20_000;

function parseChange(data: string, cursor: string, raw: boolean): Change<boolean> {
  const change = parseJson(data) as { state?: unknown; task?: { document?: unknown }; cursor: string };
  const payload = (json: unknown): unknown => (raw ? trustedJson(json as string) : parseJson(json as string));
  if (change.state !== undefined) change.state = payload(change.state);
  if (change.task?.document !== undefined) change.task.document = payload(change.task.document);
  change.cursor = cursor;
  return change as Change<boolean>;
}

/** Only the first connection can run out of attempts. After that, it comes back for as long as it is wanted. */
export async function* watch(
  connection: Connection,
  { cursor, ...filter }: WatchInput,
  { signal, raw = false, attempts, onRetry, onCursor }: WatchOptions & { attempts: number; signal: AbortSignal },
): AsyncGenerator<Change<boolean>> {
  for (let failures = 0, connected = false; ; ) {
    try {
      const headers: Record<string, string> = cursor ? { "last-event-id": cursor } : {};
      const request = {
        method: "GET",
        query: filter,
        headers,
        signal,
        headersTimeout: IDLE_TIMEOUT_MS,
        bodyTimeout: IDLE_TIMEOUT_MS,
      } as const;
      for await (const { id, data } of parseEvents(connection.stream("watch", request))) {
        [cursor, failures, connected] = [id, 0, true];
        if (data === undefined) onCursor?.(id);
        else yield parseChange(data, id, raw);
        signal.throwIfAborted();
      }
      throw new StatekeelError("network", "The store ended the feed.");
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof StatekeelError && error.retryable) || (++failures >= attempts && !connected))
        throw error;
      onRetry?.(error);
      await sleep(backoffMs(failures, 50, 2000), undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}
