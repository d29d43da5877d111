import type { KeyVictim, StateVersion } from "@statekeel/schemas";
import { CREDENTIAL_KIND, isNamedLatestOnly, keyAndKindOf } from "../core/latest-only.ts";
import { NO_REQUESTS, trimRequests, withRequest } from "../core/requests.ts";
import type { MutableRows } from "../core/table.ts";
import { notePurge } from "../partition/erasure.ts";
import { NO_REBASES, payloadRefOf } from "../payloads/layers.ts";
import { EMPTY_FRONTIER, extendFrontier, trimFrontier } from "./history.ts";
import { type StateRow, stateRows } from "./rows.ts";

const CREDENTIALS = [CREDENTIAL_KIND];

/** What is left of a key's history and its requests from `floor` on. */
function keptFrom(
  row: StateRow | null,
  floor: number,
): Pick<StateRow, "frontier" | "requests" | "credentialAt" | "rebases"> {
  if (!row) return { frontier: EMPTY_FRONTIER, requests: NO_REQUESTS, credentialAt: -1, rebases: NO_REBASES };
  if (floor <= row.floor) return row;
  return {
    frontier: trimFrontier(row.frontier, floor),
    requests: trimRequests(row.requests, floor),
    credentialAt: row.credentialAt < floor ? -1 : row.credentialAt,
    rebases: row.rebases.filter(({ version }) => version >= floor),
  };
}

/** A version of a key that keeps no history. */
export const purgesPrevious = ({ floor, previous }: StateVersion): boolean => previous >= 0 && floor > previous;

export function foldStateVersion(record: StateVersion, rows: MutableRows): void {
  const { header, floor, seq } = record;
  const rowKey = stateRows.key(record.id);
  const before = rows.get(rowKey);
  const { frontier, requests, credentialAt, rebases } = keptFrom(before, floor);
  const kind = record.kind ?? (record.payload ? keyAndKindOf(record).kind : (before?.kind ?? ""));
  rows.set(rowKey, {
    key: record.key,
    kind,
    credentialAt: isNamedLatestOnly(CREDENTIALS, { key: record.key, kind }) ? header.offset : credentialAt,
    offset: header.offset,
    epoch: header.epoch,
    time: header.time,
    change: record.change,
    seq,
    ordinal: record.ordinal,
    floor,
    frontier: extendFrontier(frontier, record),
    requests: withRequest(floor === header.offset ? record.requests : requests, record.request, header, seq),
    payload: record.payload && payloadRefOf(record.payload, header.offset, before?.payload),
    rebases,
  });
  if (purgesPrevious(record)) notePurge(record, rows);
}

const NAMELESS = {
  key: "",
  kind: "",
  credentialAt: -1,
  epoch: 0,
  time: 0,
  change: "delete",
  seq: 0n,
  ordinal: 0,
  frontier: EMPTY_FRONTIER,
  payload: null,
  rebases: NO_REBASES,
} as const;

export function foldKeyVictim({ id, bound, requests }: KeyVictim, rows: MutableRows): void {
  const rowKey = stateRows.key(id);
  const row = rows.get(rowKey);
  if (requests.length > 0) rows.set(rowKey, { ...NAMELESS, offset: bound - 1, floor: bound, requests });
  else if (!row || row.offset < bound) rows.set(rowKey, null);
  else if (row.floor < bound) rows.set(rowKey, { ...row, ...keptFrom(row, bound), floor: bound });
}
