import {
  allKeys,
  credentialsWithHistory,
  type KeyCandidate,
  keyRangesUnder,
  kindOf,
  type RowRange,
  type StateRow,
  stateRows,
  type Tally,
} from "@statekeel/machine";
import { type Correction, KIB, MIB } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import type { Handler } from "../../store/handler.ts";
import { History, RecordGoneError } from "../../store/history.ts";
import { NEVER_LOCKED } from "../../store/import-lock.ts";
import { type IndexedRow, Scan } from "../../store/scan.ts";
import { partitionsUnder, type Store } from "../../store/store.ts";
import { rebasedCandidate } from "./rebase.ts";
import { inGroups, type PurgeSearch, runPurge, type Step } from "./run.ts";

const KEYS_PER_STEP = 250;
/** A purge records a hash of each folder that holds a key. */
const FOLDERS_PER_STEP = 4000;

/** How many keys have their histories read, and their versions stored again, at once. */
const [BYTES_AT_ONCE, KEY_BYTES_MIN] = [16 * MIB, 256 * KIB];

async function* keysIn({ scan }: PurgeSearch, range: RowRange<StateRow>): AsyncGenerator<IndexedRow<StateRow>[]> {
  for await (const entries of scan.entries(range, KEYS_PER_STEP))
    yield* inGroups(
      entries.filter(({ row }) => row.key),
      ({ row }) => row.key.split("/").length,
      FOLDERS_PER_STEP,
    );
}

/** Steps that take, from each key in a range, the versions below the offset that `boundOf` gives it. */
async function* versionsBelow(
  search: PurgeSearch,
  range: RowRange<StateRow>,
  boundOf: (entry: IndexedRow<StateRow>) => number | Promise<number>,
): AsyncGenerator<Step> {
  const candidateOf = async (entry: IndexedRow<StateRow>): Promise<KeyCandidate | undefined> => {
    const bound = await boundOf(entry);
    if (bound <= entry.row.floor) return undefined;
    return search.dryRun ? { id: entry.id, bound, rebased: false } : rebasedCandidate(search, entry, bound);
  };
  for await (const entries of keysIn(search, range)) {
    const keys: KeyCandidate[] = [];
    const weigh = ({ row }: IndexedRow<StateRow>): number => Math.max(KEY_BYTES_MIN, row.payload?.size ?? 0);
    for (const some of inGroups(entries, weigh, BYTES_AT_ONCE))
      for (const candidate of await Promise.all(some.map(candidateOf))) if (candidate) keys.push(candidate);
    if (keys.length > 0) yield { candidates: { keys }, count: keys.length };
  }
}

async function* wholeKeys(search: PurgeSearch, range: RowRange<StateRow>): AsyncGenerator<Step> {
  const { bound, dryRun, scan } = search;
  for await (const entries of keysIn(search, range)) {
    const keys = entries.map(({ id }) => ({ id, bound, rebased: false }));
    yield { candidates: { keys }, count: entries.filter(({ row }) => row.change === "put").length };
  }
  if (dryRun) return;
  // A key that was written during the purge is still there, with what came before that write.
  await search.settle();
  yield* versionsBelow(
    { ...search, scan: await Scan.begin(scan.reader, scan.caller, NEVER_LOCKED) },
    range,
    () => bound,
  );
}

/** All but the latest version, or all of a deleted key. */
const supersededBelow = ({ offset, change }: StateRow): number => (change === "delete" ? offset + 1 : offset);

export const purgeState: Handler<"state.purge"> = async (store, { prefix, keep_latest, dry_run }, caller) => {
  const finders = keyRangesUnder(prefix).map((keyRange) => (search: PurgeSearch) => {
    const range = allKeys(store.ids, keyRange);
    return keep_latest ? versionsBelow(search, range, ({ row }) => supersededBelow(row)) : wholeKeys(search, range);
  });
  const partitions = partitionsUnder(store, prefix);
  const { count } = await runPurge(
    {
      kind: keep_latest ? "history" : "state",
      before: null,
      retention: false,
      partitions,
      finders,
      dryRun: !!dry_run,
    },
    caller,
  );
  return { purged: BigInt(count) };
};

/** The offset below which a key's versions had been superseded, or the key deleted, by `timeMs`. */
async function expiredBelow(history: History, timeMs: number, corrections: readonly Correction[]): Promise<number> {
  try {
    const version = await history.versionAt(timeMs - 1, corrections);
    if (version) return version.change === "delete" ? version.offset + 1 : version.offset;
  } catch (error) {
    if (!(error instanceof RecordGoneError)) throw error;
  }
  return 0;
}

/** Takes, from the keys that `applies` to, the versions superseded before `before`, and keys deleted before it. */
export function purgeHistory(
  store: Store,
  applies: (kind: string | undefined) => boolean,
  before: bigint,
  caller: Caller,
): Promise<Tally> {
  const find = (search: PurgeSearch): AsyncGenerator<Step> =>
    versionsBelow(search, allKeys(store.ids, { start: "" }), ({ id, row }) =>
      applies(kindOf(row))
        ? expiredBelow(
            new History(stateRows.key(id), row, search.scan.reader, search.scan.reader.ownCaller()),
            Number(before) * 1000,
            search.corrections,
          )
        : 0,
    );
  const partitions = store.partitions("envelopes");
  return runPurge({ kind: "history", before, retention: true, partitions, finders: [find], dryRun: false }, caller);
}

/** Takes the history of the credentials that have one. */
export function purgeExposed(store: Store, caller: Caller): Promise<Tally> {
  const find = (search: PurgeSearch): AsyncGenerator<Step> =>
    versionsBelow(search, credentialsWithHistory(store.ids), ({ row }) =>
      row.change === "delete" ? row.offset + 1 : Math.min(row.offset, row.credentialAt + 1),
    );
  const partitions = store.partitions("envelopes");
  return runPurge(
    { kind: "history", before: null, retention: true, partitions, finders: [find], dryRun: false },
    caller,
  );
}
