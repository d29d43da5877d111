import { slices } from "@statekeel/base";
import type { Input, Output } from "@statekeel/schemas";
import { coversStart, LIVE_KEYS, spansOf, stateRows } from "@statekeel/schemas";
import type { Range } from "@statekeel/views";
import { spansToList } from "../access/authorize.ts";
import type { KeySpan } from "../access/token.ts";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { JUST_AFTER, limitOf, pageOf, placeOf } from "./paging.ts";
import { partitionsUnder, rangeFrom } from "./state-list.ts";

type Entry = Output<"state.browse">["entries"][number];

/** A folder with many keys is skipped after this many. */
const LOOK_AHEAD = 32;
/** No index has a folder's latest write, so it is looked for among this many keys from each end. */
const SAMPLE = 16;
/** Where an agent that is otherwise idle writes. */
const BUSIEST_KIND = "manifest/";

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
  constructor(
    private readonly store: Store,
    private readonly reader: Reader,
    private readonly span: KeySpan,
    private readonly caller: Caller,
    private readonly folderOf: (key: string) => string | undefined,
  ) {}

  /** The first `count` keys and folders after the one named. */
  async entries(after: string | undefined, count: number): Promise<Entry[]> {
    const end = await this.reader.end(this.caller);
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
    let [keys, sample]: [number | undefined, string[]] = [undefined, [name]];
    if (this.folderOf(name)) {
      const start = span.start.startsWith(name) ? span.start : name;
      const whole = { prefix: LIVE_KEYS + start, to: span.alone ? JUST_AFTER : undefined };
      const busiest = { ...whole, from: BUSIEST_KIND, limit: 2 };
      const ranges: Range[] = [
        { ...whole, limit: "count" },
        { ...whole, limit: SAMPLE },
        { ...whole, limit: SAMPLE, reverse: true },
        busiest,
      ];
      const [count, ...found] = (await reader.scan(ranges, end, caller)) as [number, ...string[][]];
      [keys, sample] = [count, [...new Set(found.flat())].map((rest) => start + rest)];
    }
    const rows = await reader.rows(
      sample.map((key) => stateRows.key(this.store.idOf(key))),
      end,
      caller,
    );
    const times = rows.flatMap((row) => (row?.change === "put" ? (spansOf(row.trail).at(-1)?.time ?? []) : []));
    if (times.length === 0) return undefined;
    await caller.reserve(200 + name.length);
    const time = new Date(Math.max(...times)).toISOString();
    return keys === undefined
      ? { name, seq: rows[0]?.seq, time }
      : { name, keys: BigInt(keys), time, sampled: keys > sample.length || undefined };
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
    merged.set(
      entry.name,
      other
        ? { ...entry, time, keys: (entry.keys ?? 0n) + (other.keys ?? 0n), sampled: entry.sampled ?? other.sampled }
        : entry,
    );
  }
  checkFence(caller, (job) => coversStart(job, prefix));
  const { items, cursor } = pageOf(
    "browse",
    Array.from(merged, ([place, item]) => [{ place, item }]),
    limit,
  );
  return { entries: items, cursor };
}
