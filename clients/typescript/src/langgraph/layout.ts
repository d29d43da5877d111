import { type Checkpoint, compareWritesSortKeys } from "@langchain/langgraph-checkpoint";
import type { Address } from "./keys.ts";
import type { Payload } from "./payloads.ts";

/** What is stored, as "Layout" in docs/langgraph.md describes it. Every later version must read it. */

/** Errors, interrupts and the like have negative indexes. */
export type Write = [
  checkpoint: string,
  task: string,
  path: string,
  index: number,
  channel: string,
  value: Payload,
];

/** What a channel that has no value in a checkpoint is rebuilt from: its last value, and the writes since, oldest first. */
export interface ChannelHistory {
  seed?: Payload;
  writes: [task: string, value: Payload][];
}

export interface StoredCheckpoint {
  values: Record<string, Payload>;
  /** So that it needs none of its ancestors. */
  histories: Record<string, ChannelHistory>;
  checkpoint: Omit<Checkpoint, "channel_values">;
  metadata: Payload;
  parent: string | null;
}

/** The versions of the head that hold a checkpoint, or 0 for none, and any more of its writes. */
export type IndexEntry = [id: string, seq: number, ...writeSeqs: number[]];

/** Stands for the items of a lower `level` in the index of the version `seq`, whose ids lie from `min` to `max`. */
export interface IndexPage {
  level: number;
  seq: number;
  min: string;
  max: string;
}

export type IndexItem = IndexEntry | IndexPage;

/** One namespace of a thread. Its earlier checkpoints are its earlier versions. */
export interface Head extends Address {
  v: 2;
  latest: StoredCheckpoint | null;
  /** A checkpoint that was stored without becoming the latest. The next version indexes it. */
  aside: StoredCheckpoint | null;
  /** Whether any was, so that the index is not in the checkpoints' order. */
  unordered: boolean;
  /** Oldest first. */
  index: IndexItem[];
  /** Those of the latest checkpoint, of any that is still to come, and those that have just come for earlier ones. */
  writes: Write[];
}

export interface HeadEnvelope {
  state: Head;
  seq: number;
}

export const emptyHead = ({ thread, ns }: Address): Head => ({
  v: 2,
  thread,
  ns,
  latest: null,
  aside: null,
  unordered: false,
  index: [],
  writes: [],
});

/** A checkpoint with all of its writes. */
export interface Found extends Address {
  stored: StoredCheckpoint;
  writes: readonly Write[];
}

export const memberOf = <Value>(members: Record<string, Value>, name: string): Value | undefined =>
  Object.hasOwn(members, name) ? members[name] : undefined;

/** The first ordinary write of a task at an index stands, and the last special one. */
export function mergeWrites(writes: readonly Write[]): Write[] {
  const merged = new Map<string, Write>();
  for (const write of writes) {
    const [checkpoint, task, path, index, channel, value] = write;
    const place = `${checkpoint.length} ${index} ${checkpoint}${task}`;
    const first = merged.get(place);
    if (!first) merged.set(place, write);
    else if (index < 0) merged.set(place, [checkpoint, task, first[2] || path, index, channel, value]);
  }
  return [...merged.values()];
}

export const withWritesMerged = (head: Head): Head => ({ ...head, writes: mergeWrites(head.writes) });

/** In the order that a run applies them. A task's path counts for all of its writes, whichever brought it. */
export function inRunOrder(writes: readonly Write[]): Write[] {
  const paths = new Map<string, string>();
  for (const [, task, path] of writes) if (!paths.get(task)) paths.set(task, path);
  const keyOf = ([, task, , index]: Write) => [paths.get(task) ?? "", task, index] as const;
  return writes.toSorted((a, b) => compareWritesSortKeys(keyOf(a), keyOf(b)));
}
