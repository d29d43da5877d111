import {
  EMPTY_TRAIL,
  holdsSame,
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
  if (!meets(write.ifVersion, row?.offset ?? NO_VERSION, row?.change !== "put")) return "revision";
  if (!write.put) return guardOf(row) === 0n ? "unchanged" : "store";
  if (write.put.seq > guardOf(row)) return "store";
  return write.put.seq === row?.seq && holdsSame(row.payload, write.put.envelope) ? "unchanged" : "seq";
}

function nextVersion({ id, key, put }: StateWrite, row: StateRow | null, offset: number): Fact {
  const ordinal = (row?.ordinal ?? 0) + 1;
  return {
    type: "StateVersion",
    id,
    key,
    change: put ? (put.tombstone ? "tombstone" : "put") : "delete",
    seq: put?.seq ?? guardOf(row),
    ordinal,
    floor: row?.floor ?? offset,
    previous: row?.offset ?? NO_VERSION,
    wasAbsent: row?.change !== "put",
    earlier: spansToGather(row?.trail ?? EMPTY_TRAIL, ordinal),
    payload: put && payloadOf(put.envelope),
  };
}

/** All of the writes or none. Their keys differ, and the first fact will land at `offset`. */
export function decideStateWrites(writes: readonly StateWrite[], rows: Rows, offset: number): Decision {
  const facts: Fact[] = [];
  const unchanged: number[] = [];
  for (const [index, write] of writes.entries()) {
    const row = rows.get(stateRows.key(write.id));
    const verdict = judge(write, row);
    if (verdict === "store") {
      facts.push(nextVersion(write, row, offset + index));
    } else if (verdict === "unchanged") {
      const version = row?.offset ?? NO_VERSION;
      facts.push({ type: "Unchanged", version });
      unchanged.push(version);
    } else {
      const version = row?.change === "put" ? row.offset : NO_VERSION;
      return { kind: "conflict", index, cause: verdict, latest: guardOf(row), version };
    }
  }
  return unchanged.length === writes.length ? { kind: "stored", versions: unchanged } : facts;
}
