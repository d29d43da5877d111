import {
  allKeys,
  credentialsWithHistory,
  type KeyCandidate,
  keyRangesUnder,
  kindOf,
  type RowRange,
  type StateRow,
  type Tally,
} from "@statekeel/machine";
import type { Correction } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import type { Handler } from "../../store/handler.ts";
import { History, RecordGoneError } from "../../store/history.ts";
import type { IndexedRow } from "../../store/scan.ts";
import { partitionsUnder, type Store } from "../../store/store.ts";
import { inGroups, type PurgeSearch, runPurge, type Step } from "./run.ts";

const KEYS_PER_STEP = 250;
/** A purge records a hash of each folder that holds a key. */
const FOLDERS_PER_STEP = 4000;

async function* keysIn({ scan }: PurgeSearch, range: RowRange<StateRow>): AsyncGenerator<IndexedRow<StateRow>[]> {
  for await (const entries of scan.entries(range, KEYS_PER_STEP))
    yield* inGroups(
      entries.filter(({ row }) => row.key),
      ({ row }) => row.key.split("/").length,
      FOLDERS_PER_STEP,
    );
}

export const purgeState: Handler<"state.purge"> = async (store, { prefix, dry_run }, caller) => {
  const finders = keyRangesUnder(prefix).map(
    (keyRange) =>
      async function* (search: PurgeSearch): AsyncGenerator<Step> {
        for await (const entries of keysIn(search, allKeys(store.ids, keyRange))) {
          const keys = entries.map(({ id }) => ({ id, bound: search.bound }));
          yield { candidates: { keys }, count: entries.filter(({ row }) => row.change === "put").length };
        }
      },
  );
  const partitions = partitionsUnder(store, prefix);
  const { count } = await runPurge(
    { kind: "state", before: null, retention: false, partitions, finders, dryRun: !!dry_run },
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
  async function* find(search: PurgeSearch): AsyncGenerator<Step> {
    for await (const entries of keysIn(search, allKeys(store.ids, { start: "" }))) {
      const keys: KeyCandidate[] = [];
      for (const { id, row } of entries) {
        if (!applies(kindOf(row))) continue;
        const bound = await expiredBelow(
          new History(row, search.scan.reader, caller),
          Number(before) * 1000,
          search.corrections,
        );
        if (bound > row.floor) keys.push({ id, bound });
      }
      if (keys.length > 0) yield { candidates: { keys } };
    }
  }
  const partitions = store.partitions("envelopes");
  return runPurge({ kind: "history", before, retention: true, partitions, finders: [find], dryRun: false }, caller);
}

/** Takes the history of the credentials that have one. */
export function purgeExposed(store: Store, caller: Caller): Promise<Tally> {
  async function* find(search: PurgeSearch): AsyncGenerator<Step> {
    for await (const entries of keysIn(search, credentialsWithHistory(store.ids))) {
      const keys = entries.map(({ id, row: { offset, change, credentialAt } }) => ({
        id,
        bound: change === "delete" ? offset + 1 : Math.min(offset, credentialAt + 1),
      }));
      yield { candidates: { keys } };
    }
  }
  const partitions = store.partitions("envelopes");
  return runPurge(
    { kind: "history", before: null, retention: true, partitions, finders: [find], dryRun: false },
    caller,
  );
}
