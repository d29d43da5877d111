import type { ChainKind, ChainTrace, ExportLine, Hole, ImportJob } from "@statekeel/schemas";
import { chunkOf, claimOf, namesIn, parseEnvelope, payloadIn, RawJson, scopeOf } from "@statekeel/schemas";
import { emptyPurge, type Restored, type TaskPut } from "@statekeel/writer";
import { checkPayloadSize } from "../operations/outcomes.ts";
import type { Access, Store } from "../store/store.ts";

/** Where a line of an export goes, and what it writes there. */
export interface Placement {
  access: Access;
  write: Restored["write"];
}

const PURGE_STREAMS = { state: "envelopes", history: "envelopes", tasks: "tasks", calls: "calls" } as const;
const CHAIN_STREAMS = { events: "tasks", calls: "calls" } as const;

/** A task goes to the principal of its first record, which in a partial export must be one that it covers. */
function ownership(
  store: Store,
  job: ImportJob,
  taskId: string,
  principal: string,
): Pick<TaskPut, "id" | "owner" | "owners" | "request"> {
  const covered = namesIn(job.principal);
  return {
    id: store.idOf(taskId),
    owner: store.principalId(covered.includes(principal) ? principal : (covered[0] ?? principal)),
    owners: covered.length > 0 ? namesIn(job.owner) : null,
    request: "",
  };
}

interface Traced {
  of: ChainKind;
  id: string;
  name?: string | undefined;
  salt?: string | undefined;
}

/** Without its name, a chain keeps the id that it had, and goes to every partition that might be its own. */
function tracePlacements(
  store: Store,
  job: ImportJob,
  { of, id, name, salt = job.salt }: Traced,
  facts: Partial<ChainTrace>,
): Placement[] {
  const write = {
    type: "ChainTrace" as const,
    of,
    id,
    salt,
    holes: [],
    ended: [],
    taskPurged: false,
    adopts: [],
    ...facts,
  };
  const stream = CHAIN_STREAMS[of];
  if (name !== undefined)
    return [{ access: store.partition(stream, name), write: { ...write, id: store.idOf(name), salt: "" } }];
  // A purged task leaves nothing to adopt, so one copy is enough.
  return salt
    ? store
        .partitions(stream)
        .slice(0, facts.taskPurged ? 1 : undefined)
        .map((access) => ({ access, write }))
    : [];
}

export function placementsOf(store: Store, job: ImportJob, line: ExportLine): Placement[] {
  const payload = payloadIn(line);
  if (payload) checkPayloadSize(store, new RawJson(payload), "payload");

  switch (line.type) {
    case "put":
    case "tombstone":
    case "delete": {
      const { key, seq } = line;
      const put = payload && {
        seq,
        envelope: payload,
        tombstone: line.type === "tombstone",
        kind: parseEnvelope(payload).members.kind ?? "",
      };
      const { latestOnlyKinds } = store.policy;
      const write = {
        type: "state.restore",
        id: store.idOf(key),
        key,
        seq,
        put,
        ifVersion: null,
        latestOnlyKinds,
      } as const;
      return [{ access: store.partition("envelopes", scopeOf(key)), write }];
    }
    case "task": {
      const { document: _, ...task } = line.task;
      const owned = ownership(store, job, task.task_id, line.owner ?? task.principal);
      const write = { type: "task.put", ...owned, task, document: payload, ifVersion: null } as const;
      return [{ access: store.partition("tasks", task.task_id), write }];
    }
    case "event": {
      const event = { ...line.event, digest_version: line.event.digest_version ?? null };
      const owned = ownership(store, job, event.task_id, line.owner ?? event.principal);
      return [
        { access: store.partition("tasks", event.task_id), write: { type: "event.append", ...owned, event } },
      ];
    }
    case "call": {
      const { call } = line;
      const id = store.principalId(call.principal);
      const claim = line.reused_request_id ? "" : claimOf(id, call.request_id);
      const write = { type: "call.append", id, claim, call } as const;
      return [{ access: store.partition("calls", call.principal), write }];
    }
    case "purge": {
      const purge = { ...line.purge, time: Date.parse(line.purge.time) };
      const write = { ...emptyPurge(), purge, count: Number(line.count), orphans: Number(line.orphans) };
      return [{ access: store.partitions(PURGE_STREAMS[purge.kind])[0] as Access, write }];
    }
    case "gaps": {
      const { of, name, holes } = line;
      if (of === "calls" || name === undefined) return tracePlacements(store, job, line, { holes });
      // An event may be put again where one was purged, so its holes belong in its chunk.
      const { to, hash } = holes.at(-1) as Hole;
      const victim = {
        id: store.idOf(name),
        of,
        head: { seq: to, hash },
        chunk: chunkOf(to),
        slots: 0,
        holes,
        digest: "",
        owner: "",
      };
      return [{ access: store.partition("tasks", name), write: { ...emptyPurge(), chains: [victim] } }];
    }
    case "restarts":
      return tracePlacements(store, job, line, { ended: line.ended });
    case "purged_task":
      return tracePlacements(store, job, { of: "events", ...line }, { taskPurged: true });
    default:
      return [];
  }
}
