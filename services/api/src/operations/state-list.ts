import { slices } from "@statekeel/base";
import {
  coversStart,
  inlineBytes,
  JUST_AFTER,
  type KeyRange,
  liveKeys,
  type PayloadRef,
  revisionOf,
  type StateRow,
  stateRows,
} from "@statekeel/machine";
import { type Output, Problem, RawJson } from "@statekeel/schemas";
import { keyRangesToList } from "../access/authorize.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import type { PartitionReader } from "../store/partition-reader.ts";
import { FETCHED_AT_ONCE } from "../store/payloads.ts";
import { Scan } from "../store/scan.ts";
import { partitionsUnder, type Store } from "../store/store.ts";
import { gather, limitOf, pageOf, type Sorted, sortKeyIn, stepFor } from "./paging.ts";
import { getState } from "./state-read.ts";

type Entry = Output<"state.list">["keys"][number];
type Listed = Sorted<Entry | StateRow>;

async function withEnvelopes(store: Store, rows: StateRow[], caller: Caller): Promise<Entry[]> {
  const entries = rows.map((row): Entry => {
    const { key, seq } = row;
    const bytes = inlineBytes(row.payload as PayloadRef);
    return { key, seq, revision: store.revisions.format(revisionOf(row)), state: bytes && new RawJson(bytes) };
  });
  // One that the view does not hold comes from the log, unless it has been purged meanwhile.
  const fetch = async (entry: Entry): Promise<void> => {
    entry.state = (await getState(store, { key: entry.key, revision: entry.revision }, caller)).state ?? undefined;
  };
  for (const some of slices(
    entries.filter(({ state }) => !state),
    FETCHED_AT_ONCE,
  ))
    await Promise.all(some.map(fetch));
  return entries.filter(({ state }) => state);
}

export const listState: Handler<"state.list"> = async (store, input, caller) => {
  const { prefix } = input;
  const limit = limitOf(input);
  const after = sortKeyIn("keys", input);
  if (after !== undefined && !after.startsWith(prefix)) {
    throw new Problem("bad_request", '"cursor" is from a list with another prefix. Keep the prefix the same.');
  }
  const keyRanges = keyRangesToList(caller.token, prefix);

  const listRange = async (reader: PartitionReader, keyRange: KeyRange): Promise<Listed[]> => {
    const range = liveKeys(store.ids, keyRange, after === undefined ? "" : after + JUST_AFTER);
    const scan = await Scan.begin(reader, caller, (job) => coversStart(job, prefix));
    return gather(scan.entries(range, stepFor(limit)), limit, caller, (entries) =>
      entries
        .filter(({ row }) => row.change === "put")
        .map(
          ({ row }): Listed =>
            input.envelopes
              ? { sortKey: row.key, item: row, bytes: stateRows.weight(row) }
              : { sortKey: row.key, item: { key: row.key, seq: row.seq } },
        ),
    );
  };

  const parts = keyRanges.flatMap((keyRange) =>
    partitionsUnder(store, keyRange.start).map(({ reader }) => listRange(reader, keyRange)),
  );
  const { items, cursor } = pageOf("keys", await Promise.all(parts), limit);
  return { keys: input.envelopes ? await withEnvelopes(store, items as StateRow[], caller) : items, cursor };
};
