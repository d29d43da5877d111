import { slices } from "@statekeel/base";
import type { Correction, Input, Output, StateRow } from "@statekeel/schemas";
import {
  correctedTime,
  coversStart,
  foldersOf,
  LIVE_KEYS,
  putAt,
  putsIn,
  stateRows,
  TIMED_DEPTH_MAX,
} from "@statekeel/schemas";
import { spansToList } from "../access/authorize.ts";
import type { KeySpan } from "../access/token.ts";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { correctionsIn } from "../store/time.ts";
import { JUST_AFTER, limitOf, memberSteps, pageOf, placeOf } from "./paging.ts";
import { partitionsUnder, rangeFrom } from "./state-list.ts";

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

/** One span of keys in one partition. */
class Walk {
  #corrections: readonly Correction[] = [];

  constructor(
    private readonly store: Store,
    private readonly reader: Reader,
    private readonly span: KeySpan,
    private readonly caller: Caller,
    private readonly folderOf: (key: string) => string | undefined,
  ) {}

  /** The first `count` keys and folders after the one named. */
  async entries(after: string | undefined, count: number): Promise<Entry[]> {
    const [end, corrections] = await Promise.all([
      this.reader.end(this.caller),
      correctionsIn(this.reader, this.caller),
    ]);
    this.#corrections = corrections;
    const names: string[] = [];
    for (let last = after, more = true; more && names.length < count; last = names.at(-1)) {
      // "0" is the character after the slash.
      const range = rangeFrom(
        this.span,
        last === undefined ? "" : this.folderOf(last) ? `${last.slice(0, -1)}0` : last + JUST_AFTER,
      );
      const [rests = []] = range
        ? ((await this.reader.scan([{ ...range, limit: LOOK_AHEAD }], end, this.caller)) as string[][])
        : [];
      const keys = rests.map((rest) => this.span.start + rest);
      names.push(...new Set(keys.map((key) => this.folderOf(key) ?? key)));
      more = rests.length === LOOK_AHEAD;
    }
    const entries: Entry[] = [];
    for (const some of slices(names.slice(0, count), LOOK_AHEAD)) {
      for (const entry of await Promise.all(some.map((name) => this.#describe(name, end))))
        if (entry) entries.push(entry);
    }
    return entries;
  }

  async #describe(name: string, end: number): Promise<Entry | undefined> {
    const { span, reader, caller } = this;
    const isFolder = !!this.folderOf(name);
    const start = span.start.startsWith(name) ? span.start : name;
    let entry: { seq?: bigint | undefined; keys?: bigint; timeMs: number };
    if (isFolder && !span.alone) {
      const [[keys], timeMs] = await Promise.all([
        reader.scan([{ prefix: LIVE_KEYS + start, limit: "count" }], end, caller),
        this.#latestPutIn(start, end),
      ]);
      entry = { keys: BigInt(keys as number), timeMs };
    } else {
      const rows = await this.#liveRows([isFolder ? start : name], end);
      entry = { ...(isFolder ? { keys: 1n } : { seq: rows[0]?.seq }), timeMs: this.#latestOf(rows) };
    }
    const { timeMs, ...counts } = entry;
    if (timeMs < 0) return undefined;
    await caller.reserve(200 + name.length);
    return { name, ...counts, time: new Date(timeMs).toISOString() };
  }

  /** -1 if the folder is empty. */
  async #latestPutIn(folder: string, end: number): Promise<number> {
    const { reader, caller } = this;
    let latest = -1;
    if (foldersOf(folder).length > TIMED_DEPTH_MAX) {
      for await (const rests of memberSteps(reader, { prefix: LIVE_KEYS + folder }, end, caller))
        latest = Math.max(
          latest,
          this.#latestOf(
            await this.#liveRows(
              rests.map((rest) => folder + rest),
              end,
            ),
          ),
        );
      return latest;
    }
    // The index is by the times as they were written. The first that needs no correction is above all that follow.
    const step = this.#corrections.length > 0 ? LOOK_AHEAD : 1;
    for await (const places of memberSteps(reader, { prefix: putsIn(folder), reverse: true }, end, caller, step)) {
      for (const put of places.map(putAt)) {
        const time = correctedTime(this.#corrections, put);
        latest = Math.max(latest, time);
        if (time === put.time) return latest;
      }
    }
    return latest;
  }

  async #liveRows(keys: string[], end: number): Promise<StateRow[]> {
    const rows = await this.reader.rows(
      keys.map((key) => stateRows.key(this.store.idOf(key))),
      end,
      this.caller,
    );
    return rows.filter((row): row is StateRow => row?.change === "put");
  }

  #latestOf(rows: StateRow[]): number {
    return Math.max(-1, ...rows.map((row) => correctedTime(this.#corrections, row)));
  }
}

export async function browseState(
  store: Store,
  input: Input<"state.browse">,
  caller: Caller,
): Promise<Output<"state.browse">> {
  const { prefix, depth } = input;
  const limit = limitOf(input);
  const after = placeOf("browse", input);
  const walks = spansToList(caller.token, prefix).flatMap((span) =>
    partitionsUnder(store, span.start).map(
      ({ reader }) => new Walk(store, reader, span, caller, (key) => folderOf(key, prefix, Number(depth))),
    ),
  );

  // A folder may have keys in several partitions.
  const merged = new Map<string, Entry>();
  for (const entry of (await Promise.all(walks.map((walk) => walk.entries(after, limit + 1)))).flat()) {
    const other = merged.get(entry.name);
    const time = other && other.time > entry.time ? other.time : entry.time;
    merged.set(entry.name, other ? { ...entry, time, keys: (entry.keys ?? 0n) + (other.keys ?? 0n) } : entry);
  }
  checkFence(caller, (job) => coversStart(job, prefix));
  const { items, cursor } = pageOf(
    "browse",
    Array.from(merged, ([place, item]) => [{ place, item }]),
    limit,
  );
  return { entries: items, cursor };
}
