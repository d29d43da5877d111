import type { CallMade, ChainRestarted, ExportLine } from "@statekeel/schemas";
import { type Chunk, entryAt } from "../chains/rows.ts";
import type { CommandRules, Kind } from "../core/kind.ts";
import type { RowKey } from "../core/table.ts";
import { coversAll, coversPrincipal, namesIn } from "../partition/import-job.ts";
import { type CallAppend, type CallRecord, decideCallAppend, decideCallRecord, rowsForCall } from "./decide.ts";
import { foldCallMade, foldChainRestarted } from "./fold.ts";
import { callChains, principalRows, principalsAfter, requestKeyOf } from "./rows.ts";

type CallCommand = CallAppend | CallRecord;

const chunkKeyOf = ({ id, call }: CallMade): RowKey<Chunk> => callChains.keyOf(id, call.seq);

const shared: Omit<CommandRules<CallCommand>, "decide"> = {
  rowsToDecide: rowsForCall,
  outcome: (records) => ({ kind: "recorded", call: (records.at(-1) as CallMade).call }),
  bytes: () => 512,
  layersToDecide: null,
  isLocked: ({ call }, job) => coversPrincipal(job, call.principal),
  chain: ({ id, call }) => ({ of: "calls", id, name: call.principal }),
};

/** Tool calls, in one chain for each principal. */
export const CALLS: Kind<CallMade | ChainRestarted, CallCommand, ExportLine & { type: "call" }> = {
  records: {
    CallMade: {
      rowsToFold: (record) => [principalRows.key(record.id), chunkKeyOf(record)],
      fold: foldCallMade,
      lifetime: {
        rowKey: chunkKeyOf,
        floor: (record, rows) => entryAt(rows.get(chunkKeyOf(record)), record.call.seq)?.since,
      },
      content: {
        subject: ({ id, call }) => ({ taskId: undefined, principal: call.principal, owner: id }),
        change: ({ header, call }, time) => ({
          type: "call",
          time,
          token: header.token,
          principal: call.principal,
          call,
        }),
        payload: null,
        envelopeKind: null,
        hasRevision: false,
      },
    },
    ChainRestarted: {
      rowsToFold: ({ id, chunks }) => chunks.map((chunk) => callChains.chunks.key(id + chunk)),
      fold: foldChainRestarted,
      lifetime: "permanent",
      content: "structure",
    },
  },
  commands: {
    "call.append": { ...shared, decide: decideCallAppend },
    "call.record": { ...shared, decide: decideCallRecord },
  },
  lines: {
    call({ call, reused_request_id }, { ids }) {
      const id = ids.ofPrincipal(call.principal);
      const requestKey = reused_request_id ? "" : requestKeyOf(id, call.request_id);
      return [
        {
          stream: "calls",
          to: { partitionKey: call.principal },
          write: { type: "call.append", id, requestKey, call },
        },
      ];
    },
  },
  // A purged call's place cannot be filled, so a chain counts even when all of it is purged.
  occupancy: (job, ids) => [
    {
      what: "tool calls, or the trace of purged ones",
      stream: "calls",
      rowKeys: namesIn(job.owner).map(principalRows.key),
      ranges: coversAll(job) ? [principalsAfter(ids)] : [],
    },
  ],
};
