import { type ChannelVersions, TASKS } from "@langchain/langgraph-checkpoint";
import { isContainer } from "../documents/tree.ts";
import { sealed, withWritesAt } from "./checkpoint-index.ts";
import type { Version } from "./heads.ts";
import type { Address } from "./keys.ts";
import {
  emptyHead,
  type Found,
  type Head,
  inRunOrder,
  memberOf,
  mergeWrites,
  type StoredCheckpoint,
  type Write,
} from "./layout.ts";
import type { Namespace } from "./namespace.ts";
import type { Payload } from "./payloads.ts";

/** What the saver's writes do to a head. */

/** The head as its next version begins: what the stored one held for earlier checkpoints is left there, and indexed. */
export function nextHead(address: Address, { document }: Version): Head {
  if (!document) return emptyHead(address);
  const { state: head, seq } = document.tree;
  const latest = head.latest?.checkpoint.id ?? "";
  let index = sealed(head.index, seq);
  if (head.aside) index = [...index, [head.aside.checkpoint.id, seq]];
  for (const id of new Set(head.writes.map(([checkpoint]) => checkpoint)))
    if (id < latest) index = withWritesAt(index, id, seq);
  return { ...head, aside: null, index, writes: head.writes.filter(([checkpoint]) => checkpoint >= latest) };
}

/** Repeats are merged later, once for all the tasks that wait together. */
export const withWrites = (head: Head, writes: readonly Write[]): Head => ({
  ...head,
  writes: head.writes.concat(writes),
});

/** What `put` was given. */
export interface NewCheckpoint extends Omit<StoredCheckpoint, "histories"> {
  newVersions: ChannelVersions;
  deltaChannels: string[];
}

/** LangGraph counts, in a checkpoint's metadata, the steps of each `DeltaChannel` since its last snapshot. */
export function deltaChannelsOf(metadata: unknown): string[] {
  const counters = isContainer(metadata) && metadata.counters_since_delta_snapshot;
  return isContainer(counters) ? Object.keys(counters) : [];
}

/**
 * A run passes every value, and one that a node changed in place counts too. A caller that names no parent, or leaves a
 * value out, means what is stored for that version of the channel.
 */
function valuesOf(
  { values, checkpoint, newVersions, parent }: NewCheckpoint,
  base: StoredCheckpoint | null | undefined,
): Record<string, Payload> {
  const pick = (channel: string): Payload | undefined => {
    const given = memberOf(values, channel);
    if (Object.hasOwn(newVersions, channel) || (given && parent !== null)) return given;
    const version = memberOf(checkpoint.channel_versions ?? {}, channel);
    return base && version === memberOf(base.checkpoint.channel_versions ?? {}, channel)
      ? memberOf(base.values, channel)
      : undefined;
  };
  // In the order that they had, so that a patch need not move any.
  const channels = new Set([...Object.keys(base?.values ?? {}), ...Object.keys(values)]);
  return Object.fromEntries([...channels].map((channel) => [channel, pick(channel)]).filter(([, value]) => value));
}

const isSnapshot = (payload: Payload): boolean =>
  "json" in payload && isContainer(payload.json) && payload.json.type === "delta_snapshot";

/** Before format 4, a checkpoint's sends were kept only among its parent's writes. */
export function sendsOf(parent: Found | undefined): Write[] {
  return inRunOrder(parent?.writes ?? []).filter(([, , , , channel]) => channel === TASKS);
}

/** A checkpoint with all that it would otherwise need its ancestors for. */
export async function selfContained(
  namespace: Namespace,
  stored: StoredCheckpoint,
  parent: Found | undefined,
  deltaChannels: readonly string[],
): Promise<StoredCheckpoint> {
  const snapshots = Object.entries(parent?.stored.values ?? {}).filter(([, value]) => isSnapshot(value));
  const channels = new Set([
    ...Object.keys(parent?.stored.histories ?? {}),
    ...snapshots.map(([channel]) => channel),
    ...deltaChannels,
  ]);
  const lacking = [...channels].filter(
    (channel) => channel !== TASKS && !memberOf(stored.values, channel) && !memberOf(stored.histories, channel),
  );
  // A parent that is not stored yet may still come.
  const known = lacking.length > 0 && (parent || stored.parent === null);
  const histories = { ...stored.histories, ...(known && (await namespace.historiesAfter(parent, lacking))) };
  const sends = stored.checkpoint.v < 4 ? sendsOf(parent) : [];
  if (sends.length > 0) histories[TASKS] = { writes: sends.map(([, task, , , , value]) => [task, value]) };
  return { ...stored, histories };
}

/** `namespace` has the head that is being made, and `version` is the stored one. */
export async function withCheckpoint(
  namespace: Namespace,
  { document }: Version,
  given: NewCheckpoint,
): Promise<Head> {
  const head = namespace.head as Head;
  const { latest } = head;
  const { checkpoint, metadata } = given;
  const { id } = checkpoint;
  const earlier = id === latest?.checkpoint.id ? { stored: latest, writes: [] } : await namespace.indexed(id);
  const parentId = given.parent === id ? (earlier.stored?.parent ?? null) : given.parent;
  const parent = parentId === null ? undefined : await namespace.find(parentId);
  const values = valuesOf(given, earlier.stored ?? parent?.stored ?? (parentId === null ? latest : null));
  // A repeat keeps what it carried, also if a prune has taken its parent since.
  const histories =
    earlier.stored && (earlier.stored.parent === parentId || !parent) ? earlier.stored.histories : {};
  const stored = await selfContained(
    namespace,
    { values, histories, checkpoint, metadata, parent: parentId },
    parent,
    given.deltaChannels,
  );

  const writes = earlier.writes.length > 0 ? mergeWrites([...earlier.writes, ...head.writes]) : head.writes;
  if (!latest || earlier.stored === latest) return { ...head, latest: stored, writes };
  // Whatever a run or a fork stores is the latest, whatever its worker's clock says. A copy of an older one is not.
  if (earlier.stored || (!parent && id < latest.checkpoint.id)) return { ...head, aside: stored, unordered: true };
  const orphaned = given.deltaChannels.find(
    (channel) => !memberOf(values, channel) && !memberOf(stored.histories, channel),
  );
  if (orphaned !== undefined) {
    throw new Error(
      `The checkpoint was not stored: its parent ${JSON.stringify(parentId)} has been purged, and the DeltaChannel ` +
        `${JSON.stringify(orphaned)} would lose its value. Run again from the thread's latest checkpoint.`,
    );
  }
  const { state, seq } = (document as NonNullable<Version["document"]>).tree;
  const left = new Set(state.writes.filter(([of]) => of === latest.checkpoint.id));
  return {
    ...head,
    latest: stored,
    index: [...head.index, [latest.checkpoint.id, seq]],
    writes: writes.filter((write) => !left.has(write)),
  };
}
