import type { ExportLine, Hole, ImportJob } from "@statekeel/schemas";
import { chunkOf, claimOf, payloadIn, RawJson, scopeOf } from "@statekeel/schemas";
import type { Restored, TaskPut } from "@statekeel/writer";
import { checkPayloadSize } from "../operations/outcomes.ts";
import type { Access, Store } from "../store/store.ts";

/** Where a line of an export goes, and what it writes there. */
export interface Placement {
  access: Access;
  write: Restored["write"];
}

const NO_VICTIMS = { type: "Purged" as const, purge: null, count: 0, orphans: 0, keys: [], tasks: [], chains: [] };
const PURGE_STREAMS = { state: "envelopes", history: "envelopes", tasks: "tasks", calls: "calls" } as const;

/** Undefined for a line that restores nothing. */
export function placementOf(store: Store, job: ImportJob, line: ExportLine): Placement | undefined {
  const payload = payloadIn(line);
  if (payload) checkPayloadSize(store, new RawJson(payload), "payload");
  const ownership = (taskId: string, principal: string): Pick<TaskPut, "id" | "owner" | "owners"> => ({
    id: store.idOf(taskId),
    owner: job.owner || store.principalId(principal),
    owners: job.owner ? [job.owner] : null,
  });

  switch (line.type) {
    case "put":
    case "tombstone":
    case "delete": {
      const { key, seq } = line;
      const put = payload && { seq, envelope: payload, tombstone: line.type === "tombstone" };
      const write = {
        type: "state.restore",
        id: store.idOf(key),
        key,
        seq,
        put,
        ifVersion: null,
        latestOnly: false,
      } as const;
      return { access: store.partition("envelopes", scopeOf(key)), write };
    }
    case "task": {
      const { document: _, ...task } = line.task;
      const write = {
        type: "task.put",
        ...ownership(task.task_id, task.principal),
        task,
        document: payload,
        ifVersion: null,
      } as const;
      return { access: store.partition("tasks", task.task_id), write };
    }
    case "event": {
      const event = { ...line.event, digest_version: line.event.digest_version ?? null };
      return {
        access: store.partition("tasks", event.task_id),
        write: { type: "event.append", ...ownership(event.task_id, event.principal), event },
      };
    }
    case "call": {
      const { call } = line;
      const id = store.principalId(call.principal);
      return {
        access: store.partition("calls", call.principal),
        write: { type: "call.append", id, claim: claimOf(id, call.request_id), call },
      };
    }
    case "purge": {
      const purge = { ...line.purge, time: Date.parse(line.purge.time) };
      const write = { ...NO_VICTIMS, purge, count: Number(line.count), orphans: Number(line.orphans) };
      return { access: store.partitions(PURGE_STREAMS[purge.kind])[0] as Access, write };
    }
    case "gaps": {
      const { of, name, holes } = line;
      // Rows are named by a hash with this store's salt, which needs the name.
      if (name === undefined) return undefined;
      const { to, hash } = holes.at(-1) as Hole;
      const victim = { id: store.idOf(name), of, head: { seq: to, hash }, chunk: chunkOf(to), slots: 0, holes };
      return {
        access: store.partition(of === "events" ? "tasks" : "calls", name),
        write: { ...NO_VICTIMS, chains: [victim] },
      };
    }
    default:
      return undefined;
  }
}
