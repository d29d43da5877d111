import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { Chain } from "./chain.ts";
import { ageOf, type Journal, type Write } from "./journal.ts";
import { TASKS } from "./names.ts";
import { Requests } from "./requests.ts";

const TERMINAL = ["completed", "TASK_STATE_FAILED"];
export const STATES = [...TERMINAL, "working", "odd"];

const recordOf = ({ task_id, seq }) => `${task_id} ${seq}`;

/** The rules for tasks and their events, in the manner of `Keys`. */
export class Tasks {
  readonly requests = new Requests();
  readonly chains = new Map(TASKS.map((id) => [id, new Chain()]));

  constructor(private readonly journal: Journal) {}

  latest(id: string): Write | undefined {
    return this.journal.liveOf("tasks", id).findLast(({ change }) => change.type === "task");
  }

  task(id: string) {
    const task = this.latest(id)?.change.task;
    return task && { ...task, document: JSON.parse(task.document) };
  }

  isTooLate({ task, event, request_id }): boolean {
    return this.requests.isTooLate([task?.task_id ?? recordOf(event)], request_id);
  }

  put({ task, if_revision, request_id }, answer): void {
    const { task_id } = task;
    const first = this.requests.firstAnswer([task_id], request_id);
    const revision = this.latest(task_id)?.revision ?? "";
    if (first) {
      this.journal.met.add("a repeated task put");
      expect(answer).toEqual(first);
    } else if (if_revision !== undefined && if_revision !== revision) {
      if (isDeepStrictEqual(task, this.task(task_id))) this.journal.met.add("a stale put of an equal task");
      expect(answer).toMatchObject({ ok: false, code: "conflict", revision });
    } else {
      expect(answer).toEqual({ ok: true, revision: expect.stringMatching(/./) });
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
