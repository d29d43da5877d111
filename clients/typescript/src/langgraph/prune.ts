import { isContainer } from "../documents/tree.ts";
import { deltaChannelsOf, selfContained } from "./changes.ts";
import { FIRST_LAYOUT_FOLDERS, parseCheckpointKey } from "./first-layout.ts";
import { type Address, headKey, isHeadKey, threadKey } from "./keys.ts";
import type { Found } from "./layout.ts";
import type { Namespace } from "./namespace.ts";
import type { Payloads } from "./payloads.ts";
import type { Threads } from "./threads.ts";

/** A thread's namespaces, each once, given its keys. */
async function addressesIn(threads: Threads, keys: readonly string[]): Promise<Address[]> {
  const { prefix, firstLayout } = threads;
  const older = new Map(keys.map((key) => [parseCheckpointKey(prefix, key)?.ns, key]));
  older.delete(undefined);
  const addresses = new Map<string, Address>();
  for (const key of [...keys.filter((one) => isHeadKey(prefix, one)), ...older.values()]) {
    const found = isHeadKey(prefix, key) ? (await threads.openKey(key))?.address : await firstLayout.at(key);
    if (found) addresses.set(found.ns, { thread: found.thread, ns: found.ns });
  }
  return [...addresses.values()];
}

/**
 * Whether a namespace is that of a subgraph's call which the root graph has left behind. Such a namespace names
 * its task. A call from a checkpoint that is not stored yet belongs to a run under way.
 */
async function isFinishedCall(
  found: Found,
  root: { namespace: Namespace; latestId: string },
  payloads: Payloads,
): Promise<boolean> {
  const metadata = found.ns.includes(":") && (await payloads.load(found.stored.metadata));
  const from = isContainer(metadata) && isContainer(metadata.parents) && metadata.parents[""];
  if (typeof from !== "string" || from === root.latestId) return false;
  return from < root.latestId || !!(await root.namespace.find(from));
}

/** Leaves a namespace's latest checkpoint in its head with all that it needs, and nothing that points further back. */
function detach(threads: Threads, older: Found, strayPieces: string[], payloads: Payloads): Promise<void> {
  return threads.change(
    { thread: older.thread, ns: older.ns },
    { isCheckpoint: true, strayPieces },
    async (namespace) => {
      const { head } = namespace;
      const { stored, writes } = (await namespace.find((head.latest ?? older.stored).checkpoint.id)) ?? older;
      const parent = stored.parent === null ? undefined : await namespace.find(stored.parent);
      const latest = await selfContained(
        namespace,
        stored,
        parent,
        deltaChannelsOf(await payloads.load(stored.metadata)),
      );
      const toCome = head.writes.filter(([checkpoint]) => checkpoint > stored.checkpoint.id);
      return {
        ...head,
        latest: { ...latest, parent: null },
        unordered: false,
        index: [],
        writes: [...writes, ...toCome],
      };
    },
  );
}

/** Erases all of a thread but what its latest checkpoint needs. */
export async function keepLatest(threads: Threads, thread: string, payloads: Payloads): Promise<void> {
  const { client, prefix } = threads;
  const root = threadKey(prefix, thread);
  // A token that may not purge must change nothing.
  await client.state.purge({ prefix: root, keep_latest: true, dry_run: true });
  const keys: string[] = [];
  for await (const { key } of client.state.list.all({ prefix: `${root}/` })) keys.push(key);
  const { namespace, found: latest } = await threads.find({ thread, ns: "" }, undefined);
  const latestId = latest?.stored.checkpoint.id ?? "";

  // The root comes last, because it tells which calls are finished.
  for (const address of (await addressesIn(threads, keys)).sort((a, b) => b.ns.length - a.ns.length)) {
    const { found } = await threads.find(address, undefined);
    if (!found) continue;
    const key = headKey(prefix, address);
    if (await isFinishedCall(found, { namespace, latestId }, payloads)) await client.state.purge({ prefix: key });
    else
      await detach(
        threads,
        found,
        keys.filter((one) => one.startsWith(`${key}/`)),
        payloads,
      );
  }
  for (const folder of FIRST_LAYOUT_FOLDERS.map((name) => `${root}/${name}/`))
    if (keys.some((key) => key.startsWith(folder))) await client.state.purge({ prefix: folder });
  await client.state.purge({ prefix: root, keep_latest: true });
  threads.heads.forget(`${root}/`);
}
