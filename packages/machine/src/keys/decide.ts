import {
  BATCH_BYTES_MAX,
  envelopeFault,
  envelopeOf,
  INTEGER_MAX,
  type KeyVictim,
  type RawEnvelope,
  type StateVersion,
} from "@statekeel/schemas";
import type { Decision, NewRecord, Next, Outcome } from "../core/decision.ts";
import { isLatestOnly, isNamedLatestOnly } from "../core/latest-only.ts";
import type { LayerPlace, LoadedLayers } from "../core/layer-place.ts";
import { NO_REQUESTS, withRequest } from "../core/requests.ts";
import { type LocalRevision, NO_REVISION, revisionOf } from "../core/revisions.ts";
import type { Rows } from "../core/table.ts";
import { emptyPurge } from "../core/victim-hashes.ts";
import { answerRepeat, withRetryMark } from "../partition/repeats.ts";
import { victimHashesOf } from "../partition/rows.ts";
import {
  bytesOfPrevious,
  isWorthLoading,
  type Previous,
  payloadFor,
  placesOfPrevious,
} from "../payloads/encode.ts";
import { patched } from "../payloads/patching.ts";
import {
  type Put,
  putOf,
  type StatePatch,
  type StateRestore,
  type StateWrite,
  type StateWrites,
} from "./commands.ts";
import { EMPTY_FRONTIER, spansToGather } from "./history.ts";
import { type StateRow, stateRows } from "./rows.ts";

/** The seq that a put must exceed. A tombstone keeps it, and a delete clears it. */
function seqToExceed(row: StateRow | null): bigint {
  return row && row.change !== "delete" ? row.seq : 0n;
}

/** A key that reads as absent also meets "must be absent". */
function meetsIfRevision({ ifRevision }: StateWrite, row: StateRow | null): boolean {
  if (ifRevision === null) return true;
  return ifRevision === NO_REVISION ? row?.change !== "put" : !!row?.key && ifRevision === revisionOf(row);
}

function previousOf(id: string, row: StateRow | null): Previous | undefined {
  return row?.payload ? { rowKey: stateRows.key(id), ref: row.payload, rebases: row.rebases } : undefined;
}

/** Whether a put has to be compared with the latest version, to tell if it is a retry. */
function mayBeRetry({ put, ifRevision }: StateWrite, row: StateRow | null): boolean {
  return !!put && ifRevision === null && put.seq === row?.seq && put.envelope.length === row.payload?.size;
}

/** What the patches of one command apply to, or make, is in memory at once. */
function patchedBytes(writes: readonly StateWrite[], rows: Rows): number {
  let bytes = 0;
  for (const { id, patch } of writes) if (patch) bytes += rows.get(stateRows.key(id))?.payload?.size ?? 0;
  return bytes;
}

export function layersToWrite({ writes }: StateWrites, rows: Rows): LayerPlace[] {
  const places: LayerPlace[] = [];
  for (const write of writes) {
    const row = rows.get(stateRows.key(write.id));
    if (!row?.payload || row.payload.layers[0]?.bytes) continue;
    const { put, patch } = write;
    if (
      patch ||
      mayBeRetry(write, row) ||
      (put && isWorthLoading(row.payload, put.envelope.length, row.ordinal + 1))
    )
      places.push(...placesOfPrevious(previousOf(write.id, row) as Previous));
  }
  return places.length > 0 && patchedBytes(writes, rows) > BATCH_BYTES_MAX ? [] : places;
}

/** Whether the key already is as the write would leave it. For a put, this is agentd's rule for a retry. */
function isDone(write: StateWrite, row: StateRow | null, layers: LoadedLayers): boolean {
  const { id, put, patch } = write;
  if (!put) return !patch && seqToExceed(row) === 0n && meetsIfRevision(write, row);
  return mayBeRetry(write, row) && !!bytesOfPrevious(previousOf(id, row) as Previous, layers)?.equals(put.envelope);
}

/** What a refusal tells of the key. */
function standing(row: StateRow | null, index: number): { index: number; latest: bigint; revision: LocalRevision } {
  return { index, latest: seqToExceed(row), revision: row?.change === "put" ? revisionOf(row) : NO_REVISION };
}

/** The put that a patch amounts to, or the outcome that refuses it. */
function putFrom(
  id: string,
  patch: StatePatch,
  row: StateRow | null,
  index: number,
  { layers, work }: Next,
): Put | Outcome {
  const previous = row?.change === "put" ? previousOf(id, row) : undefined;
  const start = previous ? bytesOfPrevious(previous, layers) : patch.initial;
  const invalid = (code: "absent" | "bad_request", detail: string): Outcome => ({
    kind: "invalid",
    index,
    code,
    detail,
  });
  if (start === null) return invalid("absent", 'There is no such key. Put it first, or send "initial".');
  const seq = patch.seq ?? seqToExceed(row) + 1n;
  if (seq > INTEGER_MAX) return { kind: "conflict", cause: "seq", ...standing(row, index) };
  const result = patched(start, patch.operations, patch.bytesMax, work, standing(row, index));
  if ("kind" in result) return result;
  const state = envelopeOf(result);
  const fault = typeof state === "string" ? state : envelopeFault({ state, seq });
  return fault ? invalid("bad_request", `The patch's result ${fault}.`) : putOf(state as RawEnvelope, seq);
}

/**
 * A credential must not live on as history, whatever replaces it. But an envelope's `kind` alone never takes
 * ordinary versions along, or any writer could erase a key's past.
 */
function purgesHistory(
  { key, put }: Pick<StateWrite, "key" | "put">,
  row: StateRow | null,
  kinds: readonly string[],
): boolean {
  const kind = put?.kind ?? "";
  if (!row?.key) return isLatestOnly(kinds, { key, kind });
  if (kinds.includes(row.kind) && row.floor === row.offset) return true;
  return isNamedLatestOnly(kinds, { key, kind }) || (row.kind !== kind && isNamedLatestOnly(kinds, row));
}

function nextVersion(
  { id, key, put, patch }: StateWrite,
  row: StateRow | null,
  { offset, layers }: Pick<Next, "offset" | "layers">,
  latestOnlyKinds: readonly string[],
  request = "",
): Omit<StateVersion, "header"> {
  const kept = !row?.key || purgesHistory({ key, put }, row, latestOnlyKinds) ? null : row;
  const ordinal = (kept?.ordinal ?? 0) + 1;
  // A partial replay leaves credentials out by their kind, so a delta and its base must have the same.
  const previous =
    kept?.kind === put?.kind && !latestOnlyKinds.includes(put?.kind ?? "") ? previousOf(id, kept) : undefined;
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
    payload: put && payloadFor({ bytes: put.envelope, offset, ordinal, patched: !!patch }, previous, layers),
    kind: put?.kind ?? row?.kind ?? "",
    request,
    requests: kept || !row ? NO_REQUESTS : row.requests,
  };
}

const TOO_MUCH_PATCHED: Outcome = {
  kind: "invalid",
  index: 0,
  code: "too_large",
  detail: `The envelopes that one commit patches may have ${BATCH_BYTES_MAX} bytes together. Patch fewer at a time.`,
};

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
  if (writes.every((write, index) => isDone(write, stored[index] ?? null, next.layers)))
    return { kind: "stored", revisions: stored.map((row) => (row ? revisionOf(row) : NO_REVISION)) };

  const records: NewRecord[] = [];
  const victims: KeyVictim[] = [];
  let room = BATCH_BYTES_MAX;
  if (patchedBytes(writes, rows) > room) return TOO_MUCH_PATCHED;
  for (const [index, given] of writes.entries()) {
    const { id, key, patch } = given;
    const [row = null, offset] = [stored[index], next.offset + index];
    if (!meetsIfRevision(given, row)) return { kind: "conflict", cause: "revision", ...standing(row, index) };
    const seq = given.put?.seq ?? patch?.seq ?? null;
    if (seq !== null && seq <= seqToExceed(row)) return { kind: "conflict", cause: "seq", ...standing(row, index) };
    const put = patch ? putFrom(id, patch, row, index, next) : given.put;
    if (put && !("envelope" in put)) return put;
    room -= patch && put ? put.envelope.length : 0;
    if (room < 0) return TOO_MUCH_PATCHED;
    const write = patch ? { ...given, put } : given;
    if (!put && seqToExceed(row) === 0n) {
      records.push({ type: "Unchanged" });
      continue;
    }
    records.push(nextVersion(write, row, { offset, layers: next.layers }, latestOnlyKinds, request));
    if (put || !purgesHistory(write, row, latestOnlyKinds)) continue;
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

export function decideStateRestore(write: StateRestore, rows: Rows, next: Next): Decision {
  const row = rows.get(stateRows.key(write.id));
  return [{ ...nextVersion(write, row, next, write.latestOnlyKinds), seq: write.seq }];
}
