import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Purging } from "../history.ts";
import { AHEAD, ANCIENT, type Client, PURGE } from "./client.ts";

export const PURGEABLE = "purgeable";
const principal = PURGEABLE;

/** Purges a finished task, appends a late event to it, and purges that as an orphan. */
export class TaskPurger implements Client {
  readonly purgings: Purging[] = [];
  #rounds = 0;

  constructor(private readonly caller: Caller) {}

  async act(): Promise<void> {
    const { caller } = this;
    const task_id = `finished-${this.#rounds++}`;
    const putTask = (id: string, state: string, updated_at: number) =>
      caller.stores("tasks.put", { task: { task_id: id, context_id: id, principal, state, updated_at } });
    const append = (seq: number) =>
      caller.stores("events.append", { event: { task_id, principal, seq, ts: ANCIENT } });

    const neighbours = [];
    if (await putTask(`${task_id}-working`, "working", ANCIENT)) neighbours.push(`${task_id}-working`);
    if (await putTask(`${task_id}-recent`, "completed", AHEAD)) neighbours.push(`${task_id}-recent`);
    // A write of unknown fate could lawfully land after the purge.
    const settled = (await append(1)) && (await putTask(task_id, "completed", ANCIENT));
    const purged = settled && (await caller.post("tasks.purge", PURGE));
    const purging: Purging = { targets: [task_id], neighbours, purge: purged ? "ok" : "unknown", seenAfter: [] };
    this.purgings.push(purging);
    if (!purged) return;

    if (await this.#shows(task_id, 1)) purging.seenAfter.push(task_id);
    const orphanWent = (await append(2)) && (await caller.post("tasks.purge", { ...PURGE, orphans: true }));
    if (await this.#shows(task_id, orphanWent ? 2 : 1)) purging.seenAfter.push(task_id);
    await sleep(100);
  }

  async #shows(task_id: string, lastPurgedSeq: number): Promise<boolean> {
    const got = await this.caller.post("tasks.get", { task_id });
    const listed = await this.caller.post("tasks.list", { context_id: task_id });
    const chain = await this.caller.post("events.list", { task_id });
    return (
      got?.status === 200 ||
      listed?.json.tasks.length > 0 ||
      !!chain?.json.events.some(({ seq }) => seq <= lastPurgedSeq)
    );
  }

  /** Leaves retention nothing to take while the store is being read. */
  async settle(http: Http): Promise<void> {
    await http.ok("tasks.purge", PURGE);
  }

  async read(http: Http) {
    return { purgeableTasks: (await http.ok("tasks.list", { principal })).tasks.map(({ task_id }) => task_id) };
  }
}
