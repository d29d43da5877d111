import { BIGINT, type Change, type Header } from "@statekeel/schemas";
import { shortHash } from "../core/ids.ts";
import type { Rebase } from "../core/layer-place.ts";
import { foldersOf } from "../core/prefixes.ts";
import { afterSortable, defineIndex, defineTable, recordSchema, sortable } from "../core/table.ts";
import { PAYLOAD_REF, type PayloadRef, weightOfRef } from "../payloads/layers.ts";

/** A key's latest version, deleted or not, and the way into its history. */
export interface StateRow {
  /** Empty once a key that keeps no history is deleted. Only its `requests` are then left. */
  key: string;
  /** That of the latest envelope, or empty. */
  kind: string;
  offset: number;
  epoch: number;
  time: number;
  change: Change;
  seq: bigint;
  ordinal: number;
  floor: number;
  /** The offset of its newest version that is a credential, or -1. */
  credentialAt: number;
  /** See `history.ts`. */
  frontier: Buffer;
  /** See `requests.ts`. */
  requests: Buffer;
  payload: PayloadRef | null;
  /** The versions from the floor on that had a base below it. */
  rebases: readonly Rebase[];
}

/** Index prefixes, each followed by the key. */
export const LIVE_KEYS = defineIndex("k");
export const ABSENT_KEYS = defineIndex("x");
/** Credentials that have a history, which 0.2.0 kept for some. */
export const EXPOSED_KEYS = defineIndex("C");

const PUTS = defineIndex("W");

/** Each level costs every key below it an index entry. */
export const TIMED_DEPTH_MAX = 12;
const FOLDER_LENGTH_MAX = 120;

/** The index prefix under which a folder has the time and the offset of each of its live keys. */
export function putsPrefix(folder: string): string {
  return folder.length <= FOLDER_LENGTH_MAX
    ? `${PUTS}${sortable(folder.length)}${folder}`
    : `${PUTS}~${shortHash(folder)}`;
}

/** Reads what follows that prefix. */
export function putAt(place: string): Pick<Header, "offset" | "time"> {
  const offset = afterSortable(place);
  return {
    time: Number.parseInt(place.slice(1, -offset.length), 16),
    offset: Number.parseInt(offset.slice(1), 16),
  };
}

function stateIndexEntries(row: StateRow): string[] {
  const { key, change, time, offset, floor, credentialAt } = row;
  if (!key) return [];
  const indexEntries = [(change === "put" ? LIVE_KEYS : ABSENT_KEYS) + key];
  if (credentialAt >= 0 && (floor < offset || change === "delete")) indexEntries.push(EXPOSED_KEYS + key);
  if (change !== "put") return indexEntries;
  const place = sortable(time) + sortable(offset);
  for (const folder of foldersOf(key, TIMED_DEPTH_MAX)) indexEntries.push(putsPrefix(folder) + place);
  return indexEntries;
}

export const stateRows = defineTable<StateRow>(
  "s",
  {
    key: "string",
    kind: "string",
    offset: "long",
    epoch: "int",
    time: "long",
    change: "statekeel.Change",
    seq: BIGINT,
    ordinal: "long",
    floor: "long",
    credentialAt: "long",
    frontier: "bytes",
    requests: "bytes",
    payload: ["null", PAYLOAD_REF],
    rebases: { type: "array", items: recordSchema({ version: "long", offset: "long" }) },
  },
  {
    indexEntries: stateIndexEntries,
    weight: (row) => row.key.length + row.frontier.length + row.requests.length + weightOfRef(row.payload),
  },
);
