import type { KeyVictim, StateVersion } from "@statekeel/schemas";
import type { Decision, NewRecord, Next } from "../core/decision.ts";
import { isLatestOnly, isNamedLatestOnly } from "../core/latest-only.ts";
import { isSamePayload, payloadOf } from "../core/payload.ts";
import { NO_REQUESTS, withRequest } from "../core/requests.ts";
import { type LocalRevision, NO_REVISION, revisionOf } from "../core/revisions.ts";
import type { Rows } from "../core/table.ts";
import { emptyPurge } from "../core/victim-hashes.ts";
import { answerRepeat, type Repeatable, withRetryMark } from "../partition/repeats.ts";
import { victimHashesOf } from "../partition/rows.ts";
import { EMPTY_FRONTIER, spansToGather } from "./history.ts";
import { type StateRow, stateRows } from "./rows.ts";

export interface StateWrite {
  id: string;
  key: string;
  /** Null for a delete. */
  put: { seq: bigint; envelope: Buffer; tombstone: boolean; kind: string } | null;
  /** What the latest version must be, or `NO_REVISION` if the key must be absent. */
  ifRevision: LocalRevision | null;
}

export interface StateWrites extends Repeatable {
  type: "state.write";
  writes: StateWrite[];
  /** The kinds of key whose writes purge the versions before them. */
  latestOnlyKinds: readonly string[];
}

/** A version from an export. It won its compare-and-set once, against versions that may since have been purged. */
export interface StateRestore extends StateWrite, Pick<StateWrites, "latestOnlyKinds"> {
  type: "state.restore";
  seq: bigint;
}

/** The seq that a put must exceed. A tombstone keeps it, and a delete clears it. */
function seqToExceed(row: StateRow | null): bigint {
  return row && row.change !== "delete" ? row.seq : 0n;
}

/** A key that reads as absent also meets "must be absent". */
function meetsIfRevision({ ifRevision }: StateWrite, row: StateRow | null): boolean {
  if (ifRevision === null) return true;
  return ifRevision === NO_REVISION ? row?.change !== "put" : !!row?.key && ifRevision === revisionOf(row);
}

/** Whether the key already is as the write would leave it. For a put, this is agentd's rule for a retry. */
function isDone(write: StateWrite, row: StateRow | null): boolean {
  const { put, ifRevision } = write;
  if (!put) return seqToExceed(row) === 0n && meetsIfRevision(write, row);
  return ifRevision === null && put.seq === row?.seq && isSamePayload(row.payload, put.envelope);
}

/**
 * A credential must not live on as history, whatever replaces it. But an envelope's `kind` alone never takes
 * ordinary versions along, or any writer could erase a key's past.
 */
function purgesHistory({ key, put }: StateWrite, row: StateRow | null, kinds: readonly string[]): boolean {
  const kind = put?.kind ?? "";
  if (!row?.key) return isLatestOnly(kinds, { key, kind });
  if (kinds.includes(row.kind) && row.floor === row.offset) return true;
  return isNamedLatestOnly(kinds, { key, kind }) || (row.kind !== kind && isNamedLatestOnly(kinds, row));
}

function nextVersion(
  { id, key, put }: StateWrite,
  row: StateRow | null,
  offset: number,
  latestOnly: boolean,
  request = "",
): Omit<StateVersion, "header"> {
  const kept = latestOnly || !row?.key ? null : row;
  const ordinal = (kept?.ordinal ?? 0) + 1;
  return {
    type: "StateVersion",
    id,
    key,
    change: put ? (put.tombstone ? "tombstone" : "put") : "delete",
    seq: put?.seq ?? seqToExceed(row),
    ordinal,
    floor: kept?.floor ?? offset,
    previous: row?.key ? row.offset : -1,
    earlier: spansToGather(kept?.frontier ?? EMPTY_FRONTIER, ordinal),
    payload: put && payloadOf(put.envelope),
    kind: put?.kind ?? row?.kind ?? "",
    request,
    requests: kept || !row ? NO_REQUESTS : row.requests,
  };
}

/**
 * All of the writes or none. Their keys differ. They are a retry as a whole, or else each is judged as new:
 * a write that merely equals a rival's must not let the rest through.
 */
export function decideStateWrites(command: StateWrites, rows: Rows, next: Next): Decision {
  const { writes, request, latestOnlyKinds } = command;
  const stored = writes.map(({ id }) => rows.get(stateRows.key(id)));
  const repeat =
    request &&
    answerRepeat(
      command,
      stored.map((row) => row?.requests),
      rows,
    );
  if (repeat) return repeat;
  if (writes.every((write, index) => isDone(write, stored[index] ?? null)))
    return { kind: "stored", revisions: stored.map((row) => (row ? revisionOf(row) : NO_REVISION)) };

  const records: NewRecord[] = [];
  const victims: KeyVictim[] = [];
  for (const [index, write] of writes.entries()) {
    const { id, key, put } = write;
    const [row = null, offset] = [stored[index], next.offset + index];
    const cause = !meetsIfRevision(write, row)
      ? "revision"
      : put && put.seq <= seqToExceed(row)
        ? "seq"
        : undefined;
    if (cause) {
      const revision = row?.change === "put" ? revisionOf(row) : NO_REVISION;
      return { kind: "conflict", index, cause, latest: seqToExceed(row), revision };
    }
    if (!put && seqToExceed(row) === 0n) {
      records.push({ type: "Unchanged" });
      continue;
    }
    const latestOnly = purgesHistory(write, row, latestOnlyKinds);
    records.push(nextVersion(write, row, offset, latestOnly, request));
    if (put || !latestOnly) continue;
    const requests = withRequest(row?.requests ?? NO_REQUESTS, request, { ...next, offset });
    victims.push({
      id,
      bound: offset + 1,
      whole: true,
      counted: true,
      requests,
      ...victimHashesOf(rows).ofKey(key),
    });
  }
  // A delete names its key, so it has to go too. Something permanent must then keep the key deleted.
  if (victims.length > 0) records.push({ ...emptyPurge(), keys: victims });
  return withRetryMark(command, (writes[0] as StateWrite).id, records, rows);
}

export function decideStateRestore(write: StateRestore, rows: Rows, { offset }: Next): Decision {
  const row = rows.get(stateRows.key(write.id));
  return [{ ...nextVersion(write, row, offset, purgesHistory(write, row, write.latestOnlyKinds)), seq: write.seq }];
}
