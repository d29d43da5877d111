import { type ExportLine, type KeyVictim, parseEnvelope, type StateVersion, scopeOf } from "@statekeel/schemas";
import { storedAs } from "../core/decision.ts";
import type { Kind, Placement, RestoreContext, VictimRules } from "../core/kind.ts";
import { keyAndKindOf } from "../core/latest-only.ts";
import { keyRangesUnder } from "../core/prefixes.ts";
import { NO_REQUESTS } from "../core/requests.ts";
import type { RowKey } from "../core/table.ts";
import { ERASURE } from "../partition/erasure.ts";
import { coversAll, coversKey, namesIn } from "../partition/import-job.ts";
import {
  decideStateRestore,
  decideStateWrites,
  type StateRestore,
  type StateWrite,
  type StateWrites,
} from "./decide.ts";
import { foldKeyVictim, foldStateVersion, purgesPrevious } from "./fold.ts";
import { allKeys } from "./ranges.ts";
import { stateRows } from "./rows.ts";

type KeyLine = ExportLine & { type: "put" | "tombstone" | "delete" };

const writeBytes = ({ key, put }: StateWrite): number => 256 + key.length + (put?.envelope.length ?? 0);
const rowsOf = ({ id }: { id: string }): RowKey[] => [stateRows.key(id)];

function restore(
  { type, key, seq }: KeyLine,
  { ids, payload, latestOnlyKinds }: RestoreContext,
): Placement<StateRestore>[] {
  const put = payload && {
    seq,
    envelope: payload,
    tombstone: type === "tombstone",
    kind: parseEnvelope(payload).members.kind ?? "",
  };
  const write = {
    type: "state.restore",
    id: ids.of(key),
    key,
    seq,
    put,
    ifRevision: null,
    latestOnlyKinds,
  } as const;
  return [{ stream: "envelopes", to: { partitionKey: scopeOf(key) }, write }];
}

/** Keys, with the versions of their envelopes. */
export const KEYS: Kind<StateVersion, StateWrites | StateRestore, KeyLine> = {
  records: {
    StateVersion: {
      rowsToFold: (record) => (purgesPrevious(record) ? [...rowsOf(record), ERASURE] : rowsOf(record)),
      fold: foldStateVersion,
      lifetime: {
        rowKey: ({ id }) => stateRows.key(id),
        floor: ({ id }, rows) => rows.get(stateRows.key(id))?.floor,
      },
      content: {
        subject: ({ key }) => ({ key }),
        change: ({ header, change, key, seq, payload }, time, textOf) => ({
          type: change,
          time,
          token: header.token,
          key,
          seq,
          state: textOf(payload),
        }),
        // A delete holds no secret.
        envelopeKind: (record) => (record.payload ? keyAndKindOf(record) : { key: "", kind: "" }),
        hasRevision: true,
      },
    },
  },
  commands: {
    "state.write": {
      rowsToDecide: ({ writes }) => writes.map(({ id }) => stateRows.key(id)),
      decide: decideStateWrites,
      outcome: storedAs,
      bytes: ({ writes }) => writes.reduce((sum, write) => sum + writeBytes(write), 0),
      isLocked: ({ writes }, job) => writes.some(({ key }) => coversKey(job, key)),
      chain: null,
    },
    "state.restore": {
      rowsToDecide: rowsOf,
      decide: decideStateRestore,
      outcome: storedAs,
      bytes: writeBytes,
      isLocked: () => true,
      chain: null,
    },
  },
  lines: { put: restore, tombstone: restore, delete: restore },
  occupancy(job, ids) {
    const keyRanges = coversAll(job) ? [{ start: "" }] : namesIn(job.prefix).flatMap(keyRangesUnder);
    return [
      {
        what: "keys, or the history of deleted ones",
        stream: "envelopes",
        ranges: keyRanges.map((keyRange) => allKeys(ids, keyRange)),
      },
    ];
  },
};

export type KeyCandidate = Pick<KeyVictim, "id" | "bound">;

export const KEY_VICTIMS: VictimRules<KeyVictim, KeyCandidate> = {
  rowsToDecide: rowsOf,
  decide({ id, bound }, rows, { kind, hashes }) {
    const row = rows.get(stateRows.key(id));
    if (!row?.key || row.floor >= bound) return undefined;
    const whole = row.offset < bound;
    const counted = kind === "history" || (whole && row.change === "put");
    return { id, bound, whole, counted, requests: NO_REQUESTS, ...hashes.ofKey(row.key) };
  },
  rowsToFold: rowsOf,
  fold: foldKeyVictim,
  tally: ({ counted }) => ({ count: Number(counted), orphans: 0 }),
  notice: ({ digest, whole }) => ({ type: "key", digest, all: whole }),
};
