import {
  coversStart,
  JUST_AFTER,
  type KeyRange,
  liveKeys,
  revisionOf,
  type StateRow,
  stateRows,
} from "@statekeel/machine";
import { type Output, Problem, RawJson } from "@statekeel/schemas";
import { keyRangesToList } from "../access/authorize.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import type { PartitionReader } from "../store/partition-reader.ts";
import { Scan } from "../store/scan.ts";
import { partitionsUnder, type Store } from "../store/store.ts";
import { gather, limitOf, pageOf, type Sorted, sortKeyIn, stepFor } from "./paging.ts";
import { getState } from "./state-read.ts";

type Entry = Output<"state.list">["keys"][number];
type Listed = Sorted<Entry | StateRow>;

async function withEnvelopes(store: Store, rows: StateRow[], caller: Caller): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const row of rows) {
    const { key, seq, payload } = row;
    const revision = store.revisions.format(revisionOf(row));
    // One that is too large for the view comes from the log, unless it has been purged meanwhile.
    const state = payload?.bytes
      ? new RawJson(payload.bytes)
      : (await getState(store, { key, revision }, caller)).state;
    if (state) entries.push({ key, seq, revision, state });
  }
  return entries;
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
