import {
  type KeyCandidate,
  keyAndKindOf,
  ordinalsLeaningBelow,
  type StateRow,
  stateRows,
} from "@statekeel/machine";
import type { StateVersion } from "@statekeel/schemas";
import { History, RecordGoneError } from "../../store/history.ts";
import { NEVER_LOCKED } from "../../store/import-lock.ts";
import { expectOutcome } from "../../store/outcomes.ts";
import { lostPayload } from "../../store/payloads.ts";
import type { IndexedRow } from "../../store/scan.ts";
import type { PurgeSearch } from "./run.ts";

/** The surviving versions whose delta lies directly on one below `bound`, and which are not rebased yet. */
async function leaningVersions(history: History, bound: number): Promise<StateVersion[]> {
  const { row } = history;
  if (row.offset === bound && (row.payload?.layers.length ?? 1) === 1) return [];
  const last = await history.numberOfLastBelow(bound);
  if (last === undefined) return [];
  const versions: StateVersion[] = [];
  for (const ordinal of ordinalsLeaningBelow(last + 1, row.ordinal)) {
    const version = await history.numbered(ordinal);
    const { header, payload } = version;
    const isRebased = row.rebases.some((rebase) => rebase.version === header.offset);
    if (payload && header.offset - (payload.bases[0] ?? 0) < bound && !isRebased) versions.push(version);
  }
  return versions;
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
      const versions = await leaningVersions(history, bound);
      if (versions.length === 0) return { id, bound, rebased: true };
      for (const version of versions) {
        const { offset, time } = version.header;
        const [envelope, { kind }] = [await history.payloadOf(version), keyAndKindOf(version)];
        const command = { type: "state.rebase", id, version: offset, written: time, kind, envelope } as const;
        expectOutcome(await dispatcher.send(command, caller), "stored");
      }
    } catch (error) {
      if (!(error instanceof RecordGoneError)) throw error;
      isLost = true;
    }
    row = await reader.row(rowKey, caller, NEVER_LOCKED);
    if (isLost && row?.floor === floor) throw lostPayload();
  }
  return { id, bound, rebased: false };
}
