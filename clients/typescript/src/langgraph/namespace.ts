import type { Document } from "../documents/document.ts";
import { entriesOf, isEntry } from "./checkpoint-index.ts";
import type { FirstLayout } from "./first-layout.ts";
import type { Heads, Version } from "./heads.ts";
import type { Address } from "./keys.ts";
import {
  type ChannelHistory,
  type Found,
  type Head,
  type HeadEnvelope,
  type IndexEntry,
  type IndexItem,
  type IndexPage,
  inRunOrder,
  memberOf,
  mergeWrites,
  type StoredCheckpoint,
  type Write,
} from "./layout.ts";

export interface Sources {
  heads: Heads;
  firstLayout: FirstLayout;
}

/** A version often holds the last writes of the checkpoint before its own, and a list reads several at once. */
const VERSIONS_KEPT = 20;

const checkpointIn = (head: Head | undefined, id: string): StoredCheckpoint | undefined =>
  [head?.aside, head?.latest].find((stored) => stored?.checkpoint.id === id) ?? undefined;

const writesIn = (head: Head | undefined, id: string): Write[] =>
  head?.writes.filter(([checkpoint]) => checkpoint === id) ?? [];

/** The checkpoints of one namespace of a thread, as of one version of its head. It serves one call of the saver. */
export class Namespace {
  readonly #versions = new Map<number, Promise<Document<HeadEnvelope> | undefined>>();
  readonly #indexes = new Map<number, Promise<IndexItem[] | undefined>>();

  /** `head` is that of `version`, unless the next one is being made. */
  constructor(
    private readonly sources: Sources,
    readonly key: string,
    readonly address: Address,
    private readonly version: Version,
    readonly head: Head | undefined = version.document?.tree.state,
  ) {}

  async find(id: string): Promise<Found | undefined> {
    const { head, address } = this;
    if (head?.latest?.checkpoint.id === id) return { ...address, stored: head.latest, writes: writesIn(head, id) };
    const { stored, writes } = await this.indexed(id);
    if (stored) return { ...address, stored, writes: mergeWrites([...writes, ...writesIn(head, id)]) };
    const older = await this.sources.firstLayout.find(address, id);
    return older && this.completed(older);
  }

  /** A checkpoint of the first layout, with the writes that the head has for it. */
  async completed(found: Found): Promise<Found> {
    const { id } = found.stored.checkpoint;
    const { writes } = await this.indexed(id);
    return { ...found, writes: mergeWrites([...found.writes, ...writes, ...writesIn(this.head, id)]) };
  }

  /** What earlier versions hold of a checkpoint. For a new id, that takes no request. */
  async indexed(id: string): Promise<{ stored: StoredCheckpoint | undefined; writes: Write[] }> {
    const mayList = (item: IndexItem): boolean =>
      isEntry(item) ? item[0] === id : item.min <= id && id <= item.max;
    if (!this.head?.index.some(mayList)) return { stored: checkpointIn(this.head, id), writes: [] };
    const seqs = (await this.#entriesFor(id)).flatMap(([, ...some]) => some).filter((seq) => seq > 0);
    const versions = await Promise.all([...new Set(seqs)].sort((a, b) => a - b).map((seq) => this.#at(seq)));
    const heads = versions.map((document) => document?.tree.state);
    return {
      stored: [...heads, this.head].map((head) => checkpointIn(head, id)).findLast(Boolean),
      writes: heads.flatMap((head) => writesIn(head, id)),
    };
  }

  /** The ids in the head and its versions, newest first, from the one before `before` on. Retention may have taken some. */
  async *ids(before?: string): AsyncGenerator<string> {
    const { head } = this;
    if (!head) return;
    const latest = head.latest?.checkpoint.id;
    if (head.unordered) {
      const ids = new Set([latest, head.aside?.checkpoint.id]);
      for await (const [id, seq] of this.#entries(() => true)) if (seq > 0) ids.add(id);
      yield* [...ids]
        .filter((id): id is string => !!id && (before === undefined || id < before))
        .sort()
        .reverse();
      return;
    }
    // Workers' clocks may differ, so the order is the store's wherever it knows `before`.
    const place =
      before === latest
        ? Number.POSITIVE_INFINITY
        : before && (await this.#entriesFor(before)).find(([, seq]) => seq > 0)?.[1];
    const isWanted = (id: string, seq: number): boolean =>
      place ? seq < place : before === undefined || id < before;
    if (latest && isWanted(latest, Number.POSITIVE_INFINITY)) yield latest;
    for await (const [id, seq] of this.#entries(({ min }, above) => isWanted(min, above)))
      if (seq > 0 && isWanted(id, seq)) yield id;
  }

  /** What a child of `parent` rebuilds each of these channels from. It goes back only to a checkpoint that has that. */
  async historiesAfter(
    parent: Found | undefined,
    channels: readonly string[],
  ): Promise<Record<string, ChannelHistory>> {
    const blocks = new Map(channels.map((channel) => [channel, [] as ChannelHistory[]]));
    const open = new Set(channels);
    const seen = new Set<string>();
    for (let found = parent; found && open.size > 0; ) {
      const { values, histories, checkpoint, parent: next } = found.stored;
      const writes = inRunOrder(found.writes);
      for (const channel of open) {
        const own = writes
          .filter((write) => write[4] === channel)
          .map(([, task, , , , value]): ChannelHistory["writes"][0] => [task, value]);
        const seed = memberOf(values, channel);
        const earlier = seed ? { seed, writes: [] } : memberOf(histories, channel);
        blocks.get(channel)?.push({ writes: own }, ...(earlier ? [earlier] : []));
        if (earlier) open.delete(channel);
      }
      seen.add(checkpoint.id);
      found = next !== null && open.size > 0 && !seen.has(next) ? await this.find(next) : undefined;
    }
    const joined = (some: ChannelHistory[]): ChannelHistory => ({
      ...some.at(-1),
      writes: ([] as ChannelHistory["writes"]).concat(
        ...some
          .toReversed()
          .map(({ writes }) => writes)
          .filter(({ length }) => length > 0),
      ),
    });
    return Object.fromEntries(Array.from(blocks, ([channel, some]) => [channel, joined(some)]));
  }

  /** The same for a checkpoint that is stored. */
  async historiesOf(
    { histories, parent }: StoredCheckpoint,
    channels: readonly string[],
  ): Promise<Record<string, ChannelHistory>> {
    const lacking = channels.filter((channel) => !memberOf(histories, channel));
    if (lacking.length === 0) return histories;
    return {
      ...histories,
      ...(await this.historiesAfter(parent === null ? undefined : await this.find(parent), lacking)),
    };
  }

  async #entriesFor(id: string): Promise<IndexEntry[]> {
    const entries: IndexEntry[] = [];
    for await (const entry of this.#entries(({ min, max }) => min <= id && id <= max))
      if (entry[0] === id) entries.push(entry);
    return entries;
  }

  #entries(mayHold: (page: IndexPage, above: number) => boolean): AsyncGenerator<IndexEntry> {
    return entriesOf(this.head?.index ?? [], mayHold, (seq) => {
      const index = this.#indexes.get(seq) ?? this.#at(seq).then((document) => document?.tree.state.index);
      this.#indexes.set(seq, index);
      return index;
    });
  }

  #at(seq: number): Promise<Document<HeadEnvelope> | undefined> {
    const { version } = this;
    if (seq === version.document?.tree.seq) return Promise.resolve(version.document);
    const document = this.#versions.get(seq) ?? this.sources.heads.at(this.key, seq, version);
    this.#versions.set(seq, document);
    if (this.#versions.size > VERSIONS_KEPT) this.#versions.delete(this.#versions.keys().next().value as number);
    return document;
  }
}
