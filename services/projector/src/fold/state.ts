import {
  EMPTY_TRAIL,
  extendTrail,
  hold,
  type KeyVictim,
  kindedOf,
  type MutableRows,
  NO_REQUESTS,
  type StateRow,
  type StateVersion,
  stateRows,
  trimRequests,
  trimTrail,
  withRequest,
} from "@statekeel/schemas";

/** What is left of a key's history and its requests from `floor` on. */
function keptFrom(row: StateRow | null, floor: number): Pick<StateRow, "trail" | "requests"> {
  if (!row) return { trail: EMPTY_TRAIL, requests: NO_REQUESTS };
  return floor > row.floor
    ? { trail: trimTrail(row.trail, floor), requests: trimRequests(row.requests, floor) }
    : row;
}

export function foldStateVersion(record: StateVersion, rows: MutableRows): void {
  const { head, floor, seq } = record;
  const rowKey = stateRows.key(record.id);
  const before = rows.get(rowKey);
  const { trail, requests } = keptFrom(before, floor);
  rows.set(rowKey, {
    key: record.key,
    kind: record.kind ?? (record.payload ? kindedOf(record).kind : (before?.kind ?? "")),
    offset: head.offset,
    epoch: head.epoch,
    time: head.time,
    change: record.change,
    seq,
    ordinal: record.ordinal,
    floor,
    trail: extendTrail(trail, record),
    requests: withRequest(floor === head.offset ? record.requests : requests, record.request, head, seq),
    payload: record.payload && hold(record.payload),
  });
}

const NAMELESS = {
  key: "",
  kind: "",
  epoch: 0,
  time: 0,
  change: "delete",
  seq: 0n,
  ordinal: 0,
  trail: EMPTY_TRAIL,
  payload: null,
} as const;

export function foldKeyVictim({ id, bound, requests }: KeyVictim, rows: MutableRows): void {
  const rowKey = stateRows.key(id);
  const row = rows.get(rowKey);
  if (requests.length > 0) rows.set(rowKey, { ...NAMELESS, offset: bound - 1, floor: bound, requests });
  else if (!row || row.offset < bound) rows.set(rowKey, null);
  else if (row.floor < bound) rows.set(rowKey, { ...row, ...keptFrom(row, bound), floor: bound });
}
