import {
  ABSENT_KEYS,
  type Correction,
  EXPOSED_KEYS,
  type Input,
  type KeyVictim,
  kindOf,
  LIVE_KEYS,
  type Output,
  type StateRow,
  stateRows,
} from "@statekeel/schemas";
import { spansUnder } from "../access/token.ts";
import { JUST_AFTER, mergedSteps } from "../operations/paging.ts";
import { partitionsUnder } from "../operations/state-list.ts";
import { Erased, History } from "../operations/state-read.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { inGroups, runPurge, type Search, type Step, type Tally } from "./run.ts";

const KEYS_PER_STEP = 250;
/** A purge records a hash of each folder that holds a key. */
const FOLDERS_PER_STEP = 4000;

/** The rows of the keys that begin with `prefix`. The usual indexes include deleted ones. */
async function* rowsUnder(
  store: Store,
  { reader, bound, caller }: Search,
  prefix: string,
  to?: string,
  indexes = [LIVE_KEYS, ABSENT_KEYS],
): AsyncGenerator<StateRow[]> {
  for await (const rests of mergedSteps(
    reader,
    indexes.map((index) => index + prefix),
    { to },
    bound,
    caller,
    KEYS_PER_STEP,
  )) {
    const rows = await reader.rows(
      rests.map((rest) => stateRows.key(store.idOf(prefix + rest))),
      bound,
      caller,
    );
    yield* inGroups(
      rows.filter((row): row is StateRow => !!row?.key),
      ({ key }) => key.split("/").length,
      FOLDERS_PER_STEP,
    );
  }
}

export async function purgeState(
  store: Store,
  { prefix, dry_run }: Input<"state.purge">,
  caller: Caller,
): Promise<Output<"state.purge">> {
  const finder = (start: string, to?: string) =>
    async function* (search: Search): AsyncGenerator<Step> {
      const { bound } = search;
      for await (const rows of rowsUnder(store, search, start, to)) {
        const keys = rows.map(({ key }) => ({ id: store.idOf(key), bound }));
        if (keys.length > 0)
          yield { candidates: { keys }, count: rows.filter(({ change }) => change === "put").length };
      }
    };
  const finders = spansUnder(prefix).map(({ start, alone }) => finder(start, alone ? JUST_AFTER : undefined));
  const partitions = partitionsUnder(store, prefix);
  const { count } = await runPurge(
    { kind: "state", before: null, retention: false, partitions, finders, dryRun: !!dry_run },
    caller,
  );
  return { purged: BigInt(count) };
}

/** The offset below which a key's versions had been superseded, or the key deleted, by `timeMs`. */
async function expiredBelow(history: History, timeMs: number, corrections: readonly Correction[]): Promise<number> {
  try {
    const version = await history.versionAt(timeMs - 1, corrections);
    if (version) return version.change === "delete" ? version.offset + 1 : version.offset;
  } catch (error) {
    if (!(error instanceof Erased)) throw error;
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
  async function* find(search: Search): AsyncGenerator<Step> {
    for await (const rows of rowsUnder(store, search, "")) {
      const keys: Pick<KeyVictim, "id" | "bound">[] = [];
      for (const row of rows) {
        if (!applies(kindOf(row))) continue;
        const bound = await expiredBelow(
          new History(row, search.reader, caller),
          Number(before) * 1000,
          search.corrections,
        );
        if (bound > row.floor) keys.push({ id: store.idOf(row.key), bound });
      }
      if (keys.length > 0) yield { candidates: { keys } };
    }
  }
  const partitions = store.partitions("envelopes");
  return runPurge({ kind: "history", before, retention: true, partitions, finders: [find], dryRun: false }, caller);
}

/** Takes the history of the credentials that have one. */
export function purgeExposed(store: Store, caller: Caller): Promise<Tally> {
  async function* find(search: Search): AsyncGenerator<Step> {
    for await (const rows of rowsUnder(store, search, "", undefined, [EXPOSED_KEYS])) {
      const keys = rows.map(({ key, offset, change, credentialAt }) => ({
        id: store.idOf(key),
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
