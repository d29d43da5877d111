import {
  type KeyCandidate,
  keyAndKindOf,
  ordinalsLeaningBelow,
  type StateRebase,
  type StateRow,
  stateRows,
} from "@statekeel/machine";
import { History, RecordGoneError } from "../../store/history.ts";
import { NEVER_LOCKED } from "../../store/import-lock.ts";
import { expectOutcome } from "../../store/outcomes.ts";
import { lostPayload } from "../../store/payloads.ts";
import type { IndexedRow } from "../../store/scan.ts";
import type { PurgeSearch } from "./run.ts";

type Leaning = Omit<StateRebase, "type" | "id">;

/** The surviving versions whose delta lies directly on one below `bound`, and which are not rebased yet. */
async function* leaningVersions(history: History, bound: number): AsyncGenerator<Leaning> {
  const { row } = history;
  // The row alone tells of the latest.
  if (row.offset === bound) {
    if ((row.payload?.layers.length ?? 1) > 1)
      yield { version: row.offset, written: row.time, kind: row.kind, envelope: await history.latestPayload() };
    return;
  }
  const last = await history.numberOfLastBelow(bound);
  for (const ordinal of last === undefined ? [] : ordinalsLeaningBelow(last + 1, row.ordinal)) {
    const record = await history.numbered(ordinal);
    const { offset: version, time: written } = record.header;
    const leans = version - (record.payload?.bases[0] ?? 0) < bound;
    if (leans && !row.rebases.some((rebase) => rebase.version === version))
      yield { version, written, kind: keyAndKindOf(record).kind, envelope: await history.payloadOf(record) };
  }
}

/**
 * A candidate for a purge of a key's versions below `bound`, once no survivor needs them. Writes go on meanwhile, and
 * may lie on those versions too, so this looks again until it finds nothing to do.
 */
export async function rebasedCandidate(
  { scan, dispatcher }: PurgeSearch,
  { id, row: first }: IndexedRow<StateRow>,
  bound: number,
): Promise<KeyCandidate> {
  const { reader, caller } = scan;
  const rowKey = stateRows.key(id);
  for (let row: StateRow | null = first; row?.key && row.floor < bound && row.offset >= bound; ) {
    const { floor }: StateRow = row;
    // A caller's fetches take turns, and many keys are rebased at once.
    const history = new History(rowKey, row, reader, reader.ownCaller());
    let isLost = false;
    try {
      let isDone = true;
      for await (const leaning of leaningVersions(history, bound)) {
        isDone = false;
        expectOutcome(await dispatcher.send({ type: "state.rebase", id, ...leaning }, caller), "stored");
      }
      if (isDone) return { id, bound, rebased: true };
    } catch (error) {
      if (!(error instanceof RecordGoneError)) throw error;
      isLost = true;
    }
    row = await reader.row(rowKey, caller, NEVER_LOCKED);
    if (isLost && row?.floor === floor) throw lostPayload();
  }
  return { id, bound, rebased: false };
}
