import { once } from "node:events";
import { type Change, stringifyJson, type WatchInput } from "@statekeel/client/core";
import { printable } from "../terminal.ts";
import type { RemoteOptions } from "./commands.ts";
import { connectTo } from "./connect.ts";
import { printableJson } from "./print.ts";

export interface WatchOptions extends RemoteOptions, Pick<WatchInput, "prefix" | "principal" | "from" | "cursor"> {
  stream?: WatchInput["stream"];
  taskId?: string;
}

function summaryOf(change: Change<true>): string {
  switch (change.type) {
    case "task":
      return `${change.task_id}  ${change.task.state}`;
    case "event":
      return `${change.task_id}  #${change.event.seq} ${change.event.kind}`;
    case "call":
      return `${change.principal}  #${change.call.seq} ${change.call.tool} ${change.call.outcome}`;
    case "purge":
      return `${change.count} of ${change.purge?.kind ?? "state"}`;
    case "put":
    case "tombstone":
    case "delete":
      return `${change.key}  #${change.seq}`;
  }
}

export async function watch(given: WatchInput["stream"] | undefined, options: WatchOptions): Promise<void> {
  const { stream = given ?? "state", prefix, taskId: task_id, principal, from, cursor, json } = options;
  if (given !== undefined && given !== stream)
    throw new Error(`The stream is given as ${given}, and as --stream ${stream}. Keep one.`);
  const onRetry = ({ message }: Error): void => console.error(`${printable(message)} Connecting again.`);
  for await (const change of connectTo(options).watch(
    { stream, prefix, task_id, principal, from, cursor },
    { raw: true, onRetry },
  )) {
    // Payloads are strings, as in the feed, so that each change stays on one line.
    const flat = {
      ...change,
      ...("state" in change && { state: change.state?.text }),
      ...("task" in change && { task: { ...change.task, document: change.task.document?.text } }),
    };
    const line =
      json || !process.stdout.isTTY
        ? printableJson(stringifyJson(flat))
        : printable(`${change.time}  ${change.type.padEnd(9)}  ${summaryOf(change)}`);
    if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
  }
}
