import { slices } from "@statekeel/base";
import {
  afterFolder,
  correctedTime,
  coversStart,
  type Ids,
  JUST_AFTER,
  type KeyRange,
  liveKeys,
  putAt,
  putsIn,
  type StateRow,
  stateRows,
} from "@statekeel/machine";
import type { Correction, Output } from "@statekeel/schemas";
import { keyRangesToList } from "../access/authorize.ts";
import type { Handler } from "../store/handler.ts";
import { Scan } from "../store/scan.ts";
import { partitionsUnder } from "../store/store.ts";
import { limitOf, pageOf, sortKeyIn } from "./paging.ts";

type Entry = Output<"state.browse">["entries"][number];

/** A folder with many keys is skipped after this many. */
const LOOK_AHEAD = 32;

/** The folder that holds a key, `depth` slashes below the prefix, if the key goes that deep. */
function folderOf(key: string, prefix: string, depth: number): string | undefined {
  let end = prefix.length;
  for (let level = 0; level < depth; level++) {
    end = key.indexOf("/", end) + 1;
    if (end === 0) return undefined;
  }
  return key.slice(0, end);
}

/** One range of keys in one partition. */
class Walk {
  constructor(
    private readonly ids: Ids,
    private readonly scan: Scan,
    private readonly corrections: readonly Correction[],
    private readonly keyRange: KeyRange,
    private readonly folderOf: (key: string) => string | undefined,
  ) {}

  /** The first `count` keys and folders after the one named. */
  async entries(after: string | undefined, count: number): Promise<Entry[]> {
    const names: string[] = [];
    for (let last = after, more = true; more && names.length < count; last = names.at(-1)) {
      const low = last === undefined ? "" : this.folderOf(last) ? afterFolder(last) : last + JUST_AFTER;
      const rests = await this.scan.first(liveKeys(this.ids, this.keyRange, low), LOOK_AHEAD);
      const keys = rests.map((rest) => this.keyRange.start + rest);
      names.push(...new Set(keys.map((key) => this.folderOf(key) ?? key)));
      more = rests.length === LOOK_AHEAD;
    }
    const entries: Entry[] = [];
    for (const some of slices(names.slice(0, count), LOOK_AHEAD)) {
      for (const entry of await Promise.all(some.map((name) => this.#describe(name))))
        if (entry) entries.push(entry);
    }
    return entries;
  }

  async #describe(name: string): Promise<Entry | undefined> {
    const { keyRange, scan, ids } = this;
    const isFolder = !!this.folderOf(name);
    const start = keyRange.start.startsWith(name) ? keyRange.start : name;
    let entry: { seq?: bigint | undefined; keys?: bigint; timeMs: number };
    if (isFolder && !keyRange.alone) {
      const [keys, timeMs] = await Promise.all([scan.count(liveKeys(ids, { start })), this.#latestPutIn(start)]);
      entry = { keys: BigInt(keys), timeMs };
    } else {
      const [row] = await scan.rows([stateRows.key(ids.of(isFolder ? start : name))]);
      entry = { ...(isFolder ? { keys: 1n } : { seq: row?.seq }), timeMs: this.#timeOf(row) };
    }
    const { timeMs, ...counts } = entry;
    if (timeMs < 0) return undefined;
    await scan.caller.memory.reserve(200 + name.length);
    return { name, ...counts, time: new Date(timeMs).toISOString() };
  }

  /** -1 if the folder is empty. */
  async #latestPutIn(folder: string): Promise<number> {
    const puts = putsIn(folder);
    let latest = -1;
    if (!puts) {
      for await (const entries of this.scan.entries(liveKeys(this.ids, { start: folder })))
        latest = Math.max(latest, ...entries.map(({ row }) => this.#timeOf(row)));
      return latest;
    }
    // The index is by the times as they were written. The first that needs no correction is above all that follow.
    for await (const sortKeys of this.scan.sortKeys(puts, this.corrections.length > 0 ? LOOK_AHEAD : 1)) {
      for (const put of sortKeys.map(putAt)) {
        const time = correctedTime(this.corrections, put);
        latest = Math.max(latest, time);
        if (time === put.time) return latest;
      }
    }
    return latest;
  }

  #timeOf(row: StateRow | null | undefined): number {
    return row?.change === "put" ? correctedTime(this.corrections, row) : -1;
  }
}

export const browseState: Handler<"state.browse"> = async (store, input, caller) => {
  const { prefix, depth } = input;
  const limit = limitOf(input);
  const after = sortKeyIn("browse", input);
  const walks = keyRangesToList(caller.token, prefix).flatMap((keyRange) =>
    partitionsUnder(store, keyRange.start).map(async ({ reader }) => {
      const [scan, corrections] = await Promise.all([
        Scan.begin(reader, caller, (job) => coversStart(job, prefix)),
        reader.corrections(caller),
      ]);
      return new Walk(store.ids, scan, corrections, keyRange, (key) =>
        folderOf(key, prefix, Number(depth)),
      ).entries(after, limit + 1);
    }),
  );

  // A folder may have keys in several partitions.
  const merged = new Map<string, Entry>();
  for (const entry of (await Promise.all(walks)).flat()) {
    const other = merged.get(entry.name);
    const time = other && other.time > entry.time ? other.time : entry.time;
    merged.set(entry.name, other ? { ...entry, time, keys: (entry.keys ?? 0n) + (other.keys ?? 0n) } : entry);
  }
  const { items, cursor } = pageOf(
    "browse",
    Array.from(merged, ([sortKey, item]) => [{ sortKey, item }]),
    limit,
  );
  return { entries: items, cursor };
};
