import type { StateVersion } from "@statekeel/schemas";
import {
  EMPTY_TRAIL,
  holdsSame,
  type KeyVictim,
  payloadOf,
  type Rows,
  type StateRow,
  spansToGather,
  stateRows,
} from "@statekeel/schemas";
import { NO_VERSION, type StateWrite } from "../commands.ts";
import type { Decision, Fact } from "./decision.ts";

type Verdict = "store" | "unchanged" | "seq" | "revision";

/** Whether a version at `offset` meets a condition. One that reads as absent also meets "must be absent". */
function meets(ifVersion: number | null, offset: number, absent: boolean): boolean {
  return ifVersion === null || ifVersion === offset || (ifVersion === NO_VERSION && absent);
}

function isRetry({ put, ifVersion }: StateWrite, row: StateRow): boolean {
  const same = put ? put.seq === row.seq && holdsSame(row.payload, put.envelope) : row.change === "delete";
  return same && meets(ifVersion, row.previous, row.wasAbsent);
}

/** The seq that a put must exceed. A tombstone keeps it, and a delete clears it. */
function guardOf(row: StateRow | null): bigint {
  return row && row.change !== "delete" ? row.seq : 0n;
}

function judge(write: StateWrite, row: StateRow | null): Verdict {
  if (row && isRetry(write, row)) return "unchanged";
  // Such a delete leaves nothing by which to recognise its retry.
  if (!row && !write.put && write.latestOnly) return "unchanged";
  if (!meets(write.ifVersion, row?.offset ?? NO_VERSION, row?.change !== "put")) return "revision";
  if (!write.put) return guardOf(row) === 0n ? "unchanged" : "store";
  if (write.put.seq > guardOf(row)) return "store";
  return write.put.seq === row?.seq && holdsSame(row.payload, write.put.envelope) ? "unchanged" : "seq";
}

export function nextVersion(
  { id, key, put, latestOnly }: StateWrite,
  row: StateRow | null,
  offset: number,
): Omit<StateVersion, "head"> {
  const kept = latestOnly ? null : row;
  const ordinal = (kept?.ordinal ?? 0) + 1;
  return {
    type: "StateVersion",
    id,
    key,
    change: put ? (put.tombstone ? "tombstone" : "put") : "delete",
    seq: put?.seq ?? guardOf(row),
    ordinal,
    floor: kept?.floor ?? offset,
    previous: row?.offset ?? NO_VERSION,
    wasAbsent: row?.change !== "put",
    earlier: spansToGather(kept?.trail ?? EMPTY_TRAIL, ordinal),
    payload: put && payloadOf(put.envelope),
  };
}

/** All of the writes or none. Their keys differ, and the first fact will land at `offset`. */
export function decideStateWrites(writes: readonly StateWrite[], rows: Rows, offset: number): Decision {
  const facts: Fact[] = [];
  const unchanged: number[] = [];
  const erased: KeyVictim[] = [];
  for (const [index, write] of writes.entries()) {
    const row = rows.get(stateRows.key(write.id));
    const verdict = judge(write, row);
    if (verdict === "store") {
      facts.push(nextVersion(write, row, offset + index));
      if (write.latestOnly && !write.put) erased.push({ id: write.id, bound: offset + index + 1 });
    } else if (verdict === "unchanged") {
      const version = row?.offset ?? NO_VERSION;
      facts.push({ type: "Unchanged", version });
      unchanged.push(version);
    } else {
      const version = row?.change === "put" ? row.offset : NO_VERSION;
      return { kind: "conflict", index, cause: verdict, latest: guardOf(row), version };
    }
  }
  // A delete names its key, so it has to go too. Something permanent must then keep the key deleted.
  if (erased.length > 0)
    facts.push({ type: "Purged", purge: null, count: 0, orphans: 0, keys: erased, tasks: [], chains: [] });
  return unchanged.length === writes.length ? { kind: "stored", versions: unchanged } : facts;
}
