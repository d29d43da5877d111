import {
  type ChainKind,
  type ChainTrace,
  type ExportLine,
  KIB,
  type Link,
  type Purged,
  type Stream,
} from "@statekeel/schemas";
import { headAfter } from "../chains/fold.ts";
import { holesByChunk } from "../chains/rows.ts";
import { storedAs } from "../core/decision.ts";
import type { Kind, Placement, RestoreContext } from "../core/kind.ts";
import { emptyPurge } from "../core/victim-hashes.ts";
import { coversAll, coversPrincipal } from "../partition/import-job.ts";
import { type ChainAdopt, decideAdoption, ownRowOf } from "./adoption.ts";
import { CHAIN_TABLES } from "./chain-tables.ts";
import { type PurgeRow, purgesBefore } from "./rows.ts";
import { decidePurgeStep, foldPurged, type PurgeStep, rowsToDecidePurge, rowsToFoldPurge } from "./steps.ts";
import { foldChainTrace, rowsOfTrace } from "./traces.ts";

/** What an export says of purges, which is stored as it is. */
export interface TraceRestore {
  type: "trace.restore";
  record: Omit<Purged, "header"> | Omit<ChainTrace, "header">;
}

export type PurgeCommand = PurgeStep | ChainAdopt | TraceRestore;
type PurgeLine = ExportLine & { type: "purge" | "gaps" | "restarts" | "purged_task" | "head" | "unlisted_purges" };
type Traced = { of: ChainKind; id: string; name?: string | undefined; salt?: string | undefined };

const PURGE_STREAMS = { state: "envelopes", history: "envelopes", tasks: "tasks", calls: "calls" } as const;

function placed(
  stream: Stream,
  to: Placement<never>["to"],
  record: TraceRestore["record"],
): Placement<TraceRestore>[] {
  return [{ stream, to, write: { type: "trace.restore", record } }];
}

/** Without its name, a chain keeps the id that it had, and goes to every partition that might be its own. */
function restoreTrace(
  { job, ids }: RestoreContext,
  { of, id, name, salt = job.salt }: Traced,
  records: Partial<ChainTrace>,
): Placement<TraceRestore>[] {
  const trace = {
    type: "ChainTrace" as const,
    of,
    id,
    salt,
    holes: [],
    ended: [],
    taskPurged: false,
    adopts: [],
    ...records,
  };
  const { stream } = CHAIN_TABLES[of];
  if (name !== undefined) return placed(stream, { partitionKey: name }, { ...trace, id: ids.of(name), salt: "" });
  // A purged task leaves nothing to adopt, so one copy is enough.
  return salt ? placed(stream, records.taskPurged ? "first" : "every", trace) : [];
}

function restoreHoles(line: ExportLine & { type: "gaps" }, context: RestoreContext): Placement<TraceRestore>[] {
  const { of, name, holes } = line;
  if (of === "calls" || name === undefined) return restoreTrace(context, line, { holes });
  // An event may be put again where one was purged, so its holes belong in its chunk.
  const victim = {
    id: context.ids.of(name),
    of,
    head: headAfter(null, holes) as Link,
    slots: 0,
    digest: "",
    owner: "",
  };
  const chains = Array.from(holesByChunk(holes), ([chunk, some]) => ({ ...victim, chunk, holes: some }));
  return placed("tasks", { partitionKey: name }, { ...emptyPurge(), chains });
}

/** Purges of every kind, and what they leave of chains. */
export const PURGES: Kind<Purged | ChainTrace, PurgeCommand, PurgeLine, TraceRestore> = {
  records: {
    Purged: { rowsToFold: rowsToFoldPurge, fold: foldPurged, lifetime: "permanent", content: "structure" },
    ChainTrace: { rowsToFold: rowsOfTrace, fold: foldChainTrace, lifetime: "permanent", content: "structure" },
  },
  commands: {
    "purge.step": {
      rowsToDecide: rowsToDecidePurge,
      decide: decidePurgeStep,
      outcome: ([step]) => ({ kind: "taken", count: (step as Purged).count, orphans: (step as Purged).orphans }),
      // Large, so that two do not hold up one batch.
      bytes: () => 512 * KIB,
      // It could take half of what the import then builds on.
      layersToDecide: null,
      isLocked: () => true,
      chain: null,
    },
    "chain.adopt": {
      rowsToDecide: (chain) => [ownRowOf(chain)],
      decide: decideAdoption,
      outcome: storedAs,
      bytes: () => 512,
      // The import may have brought only a part of the chain yet.
      layersToDecide: null,
      isLocked: ({ of, name }, job) => coversPrincipal(job, of === "calls" ? name : null),
      chain: (chain) => chain,
    },
    "trace.restore": {
      rowsToDecide: ({ record }) => (record.type === "Purged" ? rowsToFoldPurge(record) : rowsOfTrace(record)),
      decide: ({ record }, _rows, { time }) => [
        record.type === "Purged" && record.purge
          ? { ...record, purge: { ...record.purge, time: Math.min(record.purge.time, time) } }
          : { ...record },
      ],
      outcome: storedAs,
      bytes: () => 2 * KIB,
      layersToDecide: null,
      isLocked: () => true,
      chain: null,
    },
  },
  lines: {
    purge: ({ purge, count, orphans }) =>
      placed(PURGE_STREAMS[purge.kind], "first", {
        ...emptyPurge(),
        purge: { ...purge, time: Date.parse(purge.time) },
        count: Number(count),
        orphans: Number(orphans),
      }),
    gaps: restoreHoles,
    restarts: (line, context) => restoreTrace(context, line, { ended: line.ended }),
    purged_task: (line, context) => restoreTrace(context, { of: "events", ...line }, { taskPurged: true }),
    // These follow from the other lines.
    head: () => [],
    unlisted_purges: () => [],
  },
  occupancy: (job) =>
    coversAll(job)
      ? [
          {
            what: "the trace of purged tool calls",
            stream: "calls",
            ranges: [purgesBefore(undefined)],
            test: ({ count }: PurgeRow) => count > 0,
          },
        ]
      : [],
};
