import type { Rebased } from "@statekeel/schemas";
import { type Decision, NOTHING_STORED } from "../core/decision.ts";
import type { MutableRows, Rows } from "../core/table.ts";
import { wholePayload } from "../payloads/encode.ts";
import { rebasedRef } from "../payloads/layers.ts";
import { stateRows } from "./rows.ts";

/**
 * A purge must not take a version that a surviving delta lies on. So each such survivor is first stored again,
 * whole. It keeps its revision, and its own record stays, because that is a part of the key's history.
 */

export interface StateRebase extends Pick<Rebased, "id" | "version" | "written" | "kind"> {
  type: "state.rebase";
  envelope: Buffer;
}

export function decideRebase({ id, version, written, kind, envelope }: StateRebase, rows: Rows): Decision {
  const row = rows.get(stateRows.key(id));
  if (!row?.key || version < row.floor || row.rebases.some((one) => one.version === version)) return NOTHING_STORED;
  return [{ type: "Rebased", id, key: row.key, kind, version, written, payload: wholePayload(envelope) }];
}

export function foldRebased({ header, id, version, payload }: Rebased, rows: MutableRows): void {
  const row = rows.get(stateRows.key(id));
  if (!row || version < row.floor) return;
  rows.set(stateRows.key(id), {
    ...row,
    payload: row.payload && rebasedRef(row.payload, version, payload),
    rebases: [...row.rebases, { version, offset: header.offset }],
  });
}
