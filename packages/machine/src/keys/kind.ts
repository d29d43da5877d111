import {
  bytesOfPatch,
  type ExportLine,
  type KeyVictim,
  parseEnvelope,
  type Rebased,
  type StateVersion,
  scopeOf,
} from "@statekeel/schemas";
import { NOTHING_STORED, storedAs } from "../core/decision.ts";
import type { Kind, Placement, RestoreContext, VictimRules } from "../core/kind.ts";
import { keyAndKindOf } from "../core/latest-only.ts";
import { keyRangesUnder } from "../core/prefixes.ts";
import { NO_REQUESTS } from "../core/requests.ts";
import type { RowKey } from "../core/table.ts";
import { ERASURE } from "../partition/erasure.ts";
import { coversAll, coversKey, namesIn } from "../partition/import-job.ts";
import { putOf, type StateRestore, type StateWrite, type StateWrites } from "./commands.ts";
import { decideStateRestore, decideStateWrites, layersToWrite } from "./decide.ts";
import { foldKeyVictim, foldStateVersion, purgesPrevious } from "./fold.ts";
import { allKeys } from "./ranges.ts";
import { decideRebase, foldRebased, type StateRebase } from "./rebase.ts";
import { stateRows } from "./rows.ts";

type KeyLine = ExportLine & { type: "put" | "tombstone" | "delete" };

function writeBytes({ key, put, patch }: StateWrite): number {
  const patchBytes = patch ? bytesOfPatch(patch.operations) + (patch.initial?.length ?? 0) : 0;
  return 256 + key.length + (put?.envelope.length ?? patchBytes);
}

const rowsOf = ({ id }: { id: string }): RowKey[] => [stateRows.key(id)];

function restore(
  { key, seq }: KeyLine,
  { ids, payload, latestOnlyKinds }: RestoreContext,
): Placement<StateRestore>[] {
  const put = payload && putOf(parseEnvelope(payload), seq);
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
export const KEYS: Kind<StateVersion | Rebased, StateWrites | StateRestore | StateRebase, KeyLine> = {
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
        payload: {
          layerOf: ({ header, id, payload }) =>
            payload ? { rowKey: stateRows.key(id), version: header.offset, payload } : undefined,
          replace: (record, payload) => ({ ...record, payload }),
        },
        // A delete holds no secret.
        envelopeKind: (record) => (record.payload ? keyAndKindOf(record) : { key: "", kind: "" }),
        hasRevision: true,
      },
    },
    Rebased: {
      rowsToFold: rowsOf,
      fold: foldRebased,
      // It goes with its version.
      lifetime: {
        rowKey: ({ id }) => stateRows.key(id),
        floor: ({ id, version }, rows) =>
          (rows.get(stateRows.key(id))?.floor ?? version + 1) > version ? undefined : 0,
      },
      content: {
        subject: ({ key }) => ({ key }),
        change: null,
        payload: {
          layerOf: ({ id, version, payload }) => ({ rowKey: stateRows.key(id), version, payload }),
          replace: (record, payload) => ({ ...record, payload }),
        },
        envelopeKind: (record) => record,
        hasRevision: false,
      },
    },
  },
  commands: {
    "state.write": {
      rowsToDecide: ({ writes }) => writes.map(({ id }) => stateRows.key(id)),
      layersToDecide: layersToWrite,
      decide: decideStateWrites,
      outcome: storedAs,
      bytes: ({ writes }) => writes.reduce((sum, write) => sum + writeBytes(write), 0),
      isLocked: ({ writes }, job) => writes.some(({ key }) => coversKey(job, key)),
      chain: null,
    },
    "state.rebase": {
      rowsToDecide: rowsOf,
      layersToDecide: null,
      decide: decideRebase,
      outcome: () => NOTHING_STORED,
      bytes: ({ envelope }) => 256 + envelope.length,
      isLocked: () => true,
      chain: null,
    },
    "state.restore": {
      rowsToDecide: rowsOf,
      layersToDecide: null,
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

export interface KeyCandidate extends Pick<KeyVictim, "id" | "bound"> {
  /** Whether no version from the bound on lies on one below it, or ever will. Without that, a key goes whole or not at all. */
  rebased: boolean;
}

export const KEY_VICTIMS: VictimRules<KeyVictim, KeyCandidate> = {
  rowsToDecide: rowsOf,
  decide({ id, bound, rebased }, rows, { kind, hashes }) {
    const row = rows.get(stateRows.key(id));
    if (!row?.key || row.floor >= bound) return undefined;
    const whole = row.offset < bound;
    if (!whole && !rebased) return undefined;
    const counted = kind === "history" || (whole && row.change === "put");
    return { id, bound, whole, counted, requests: NO_REQUESTS, ...hashes.ofKey(row.key) };
  },
  rowsToFold: rowsOf,
  fold: foldKeyVictim,
  tally: ({ counted }) => ({ count: Number(counted), orphans: 0 }),
  notice: ({ digest, whole }) => ({ type: "key", digest, all: whole }),
};
