import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { Chain } from "./chain.ts";
import { ageOf, type Journal, type Write } from "./journal.ts";
import { TASKS } from "./names.ts";
import { patchedBy } from "./patches.ts";
import { Requests } from "./requests.ts";

const TERMINAL = ["completed", "TASK_STATE_FAILED"];
export const STATES = [...TERMINAL, "working", "odd"];

/** An id counts for one kind of write. */
const patchId = (id) => id && `patch ${id}`;
const recordOf = ({ task_id, seq }) => `${task_id} ${seq}`;

/** The rules for tasks and their events, in the manner of `Keys`. */
export class Tasks {
  readonly requests = new Requests();
  readonly chains = new Map(TASKS.map((id) => [id, new Chain()]));

  constructor(private readonly journal: Journal) {}

  /** Oldest first. */
  versions(id: string): Write[] {
    return this.journal.liveOf("tasks", id).filter(({ change }) => change.type === "task");
  }

  latest(id: string): Write | undefined {
    return this.versions(id).at(-1);
  }

  task(id: string, version = this.latest(id)) {
    const task = version?.change.task;
    return task && { ...task, document: JSON.parse(task.document) };
  }

  isTooLate({ task_id, task, event, request_id }): boolean {
    if (task_id) return this.requests.isTooLate([task_id], patchId(request_id));
    return this.requests.isTooLate([task?.task_id ?? recordOf(event)], request_id);
  }

  put({ task, if_revision, request_id }, answer): void {
    this.#write("put", { task, if_revision, request_id }, answer);
  }

  patch({ task_id, task: fields, patch = [], if_revision, request_id }, answer): void {
    const stored = this.task(task_id);
    const document = stored && patchedBy(stored.document, patch);
    const fault = stored ? !document && "conflict" : "absent";
    const task = { ...stored, ...fields, task_id, document };
    this.#write("patch", { task, if_revision, request_id: patchId(request_id), fault }, answer);
  }

  #write(verb: string, { task, if_revision, request_id, fault }, answer): void {
    const { task_id } = task;
    const first = this.requests.firstAnswer([task_id], request_id);
    const revision = this.latest(task_id)?.revision ?? "";
    if (first) {
      this.journal.met.add(`a repeated task ${verb}`);
      expect(answer).toEqual(first);
    } else if (if_revision !== undefined && if_revision !== revision) {
      if (isDeepStrictEqual(task, this.task(task_id))) this.journal.met.add("a stale put of an equal task");
      expect(answer).toMatchObject({ ok: false, code: "conflict", revision });
    } else if (fault) {
      this.journal.met.add(`a task patch that is refused as ${fault}`);
      expect(answer).toMatchObject({ code: fault });
    } else {
      const seq = this.versions(task_id).length + 1;
      expect(answer).toEqual({ ok: true, seq, revision: expect.stringMatching(/./) });
      expect(this.journal.of("tasks", task_id).map((write) => write.revision)).not.toContain(answer.revision);
      const change = { type: "task", task_id, task: { ...task, document: JSON.stringify(task.document) } };
      this.#add(change, task.principal).revision = answer.revision;
      this.requests.note(task_id, request_id, answer);
    }
  }

  append({ event, request_id }, answer): void {
    expect(answer).toEqual({ ok: true });
    const chain = this.chains.get(event.task_id);
    if (this.requests.firstAnswer([recordOf(event)], request_id)) {
      this.journal.met.add("a repeated event");
    } else if (!chain.live.some((stored) => isDeepStrictEqual(stored, event))) {
      chain.put(event);
      this.#add({ type: "event", task_id: event.task_id, event }, event.principal);
      this.requests.note(recordOf(event), request_id, answer);
    }
  }

  purge({ before, orphans }, answer): void {
    const expected = orphans ? { purged: 0, orphans: 0 } : { purged: 0 };
    for (const id of TASKS) {
      const task = this.task(id);
      if (!task && orphans) {
        expected.orphans += this.#purgeOrphans(id, before);
      } else if (TERMINAL.includes(task?.state) && ageOf(task.updated_at, this.latest(id)) < before) {
        this.#purgeTask(id);
        expected.purged++;
      }
    }
    expect(answer).toEqual(expected);
  }

  /** A task id is its first record's principal's, for as long as it has any record. */
  #add(change, principal: string): Write {
    const owner = this.journal.liveOf("tasks", change.task_id)[0]?.owner ?? principal;
    return this.journal.add({ stream: "tasks", name: change.task_id, owner, change });
  }

  #purgeTask(name: string): void {
    const writes = this.journal.liveOf("tasks", name);
    this.journal.purge(writes, { stream: "tasks", name, owner: writes[0].owner, type: "task", counted: true });
    for (const record of [name, ...this.chains.get(name).all.map(recordOf)]) this.requests.forget(record);
    this.chains.set(name, new Chain());
  }

  #purgeOrphans(name: string, before: number): number {
    const { journal } = this;
    const chain = this.chains.get(name);
    const writesAt = (seq) => journal.liveOf("tasks", name).filter(({ change }) => change.event.seq === seq);
    const due = chain.live.filter(({ seq, ts }) => ageOf(ts, writesAt(seq).at(-1)) < before);
    for (const event of due) {
      const { seq } = event;
      const writes = writesAt(seq);
      journal.purge(writes, { stream: "tasks", name, owner: writes[0].owner, type: "events", seq, counted: false });
      chain.purged.add(seq);
      this.requests.forget(recordOf(event));
    }
    if (due.length > 0 && chain.isWhollyPurged && journal.of("tasks", name).some(({ change }) => change.task))
      journal.met.add("a purge of a purged task's late events");
    return due.length;
  }
}
