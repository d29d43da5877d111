import { BIGINT } from "../avro.ts";
import type { Change } from "../records.ts";
import { HELD_PAYLOAD, type HeldPayload } from "./payload.ts";
import { defineTable, recordSchema } from "./table.ts";

/** A key's latest version, deleted or not, and the way into its history. */
export interface StateRow {
  key: string;
  offset: number;
  change: Change;
  seq: bigint;
  ordinal: number;
  floor: number;
  previous: number;
  wasAbsent: boolean;
  /** See `trail.ts`. */
  trail: Buffer;
  payload: HeldPayload | null;
}

/** Index prefixes, each followed by the key. */
export const LIVE_KEYS = "k";
export const ABSENT_KEYS = "x";

export const stateRows = defineTable<StateRow>(
  "s",
  {
    key: "string",
    offset: "long",
    change: "statekeel.Change",
    seq: BIGINT,
    ordinal: "long",
    floor: "long",
    previous: "long",
    wasAbsent: "boolean",
    trail: "bytes",
    payload: ["null", recordSchema(HELD_PAYLOAD)],
  },
  {
    members: (row) => [(row.change === "put" ? LIVE_KEYS : ABSENT_KEYS) + row.key],
    weight: (row) => row.key.length + row.trail.length + (row.payload?.bytes?.length ?? 0),
  },
);
