import {
  EMPTY_TRAIL,
  extendTrail,
  hold,
  type KeyVictim,
  type MutableRows,
  type StateVersion,
  stateRows,
  trimTrail,
} from "@statekeel/schemas";

export function foldStateVersion(record: StateVersion, rows: MutableRows): void {
  const rowKey = stateRows.key(record.id);
  const before = rows.get(rowKey);
  let trail = before?.trail ?? EMPTY_TRAIL;
  if (before && record.floor > before.floor) trail = trimTrail(trail, record.floor);
  rows.set(rowKey, {
    key: record.key,
    offset: record.head.offset,
    change: record.change,
    seq: record.seq,
    ordinal: record.ordinal,
    floor: record.floor,
    previous: record.previous,
    wasAbsent: record.wasAbsent,
    trail: extendTrail(trail, record),
    payload: record.payload && hold(record.payload),
  });
}

export function foldKeyVictim({ id, bound }: KeyVictim, rows: MutableRows): void {
  const rowKey = stateRows.key(id);
  const row = rows.get(rowKey);
  if (!row || row.offset < bound) rows.set(rowKey, null);
  else if (row.floor < bound) rows.set(rowKey, { ...row, floor: bound, trail: trimTrail(row.trail, bound) });
}
