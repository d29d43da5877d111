import {
  type CheckpointPendingWrite,
  compareWritesSortKeys,
  type PendingWrite,
  type SerializerProtocol,
  WRITES_IDX_MAP,
} from "@langchain/langgraph-checkpoint";
import { dump, load, type Payload } from "./payloads.ts";

/** All that one task wrote. Errors, interrupts and the like have negative indexes. */
export interface TaskRecord {
  task: string;
  path: string;
  writes: [index: number, channel: string, value: Payload][];
}

/** Gives the JSON text of a `TaskRecord`. */
export async function dumpTask(
  serde: SerializerProtocol,
  task: string,
  path: string,
  writes: PendingWrite[],
): Promise<string> {
  const byIndex = new Map(
    writes.map((write, at) => [Object.hasOwn(WRITES_IDX_MAP, write[0]) ? WRITES_IDX_MAP[write[0]] : at, write]),
  );
  const items = await Promise.all(
    Array.from(
      byIndex,
      async ([index, [channel, value]]) => `[${index},${JSON.stringify(channel)},${await dump(serde, value)}]`,
    ),
  );
  return `{"task":${JSON.stringify(task)},"path":${JSON.stringify(path)},"writes":[${items}]}`;
}

/** The first ordinary write at an index stands, and the last special one. Gives nothing if `later` adds nothing. */
export function mergeTask(stored: TaskRecord, later: TaskRecord): TaskRecord | undefined {
  const byIndex = new Map(stored.writes.map((write) => [write[0], write]));
  const added = later.writes.filter(([index]) => index < 0 || !byIndex.has(index));
  if (added.length === 0) return undefined;
  for (const write of added) byIndex.set(write[0], write);
  return { task: stored.task, path: stored.path || later.path, writes: [...byIndex.values()] };
}

/** In the order that a run applies them. */
export function loadTasks(serde: SerializerProtocol, tasks: TaskRecord[]): Promise<CheckpointPendingWrite[]> {
  return Promise.all(
    tasks
      .flatMap(({ task, path, writes }) =>
        writes.map(([index, channel, value]) => ({ order: [path, task, index] as const, task, channel, value })),
      )
      .sort((a, b) => compareWritesSortKeys(a.order, b.order))
      .map(
        async ({ task, channel, value }): Promise<CheckpointPendingWrite> => [
          task,
          channel,
          await load(serde, value),
        ],
      ),
  );
}
