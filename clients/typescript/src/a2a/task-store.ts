import { setTimeout as sleep } from "node:timers/promises";
import type { ListTasksRequest, ListTasksResponse, Task } from "@a2a-js/sdk";
import { TaskNotFoundError } from "@a2a-js/sdk/errors";
import { resolveUserScope, type ServerCallContext, type TaskStore } from "@a2a-js/sdk/server";
import { snapshot } from "../documents/tree.ts";
import type { Statekeel } from "../statekeel.ts";
import { EventAppender } from "./event-appender.ts";
import { type Stored, type TaskAddress, type TaskJson, versionAfter } from "./layout.ts";
import { listPage } from "./list.ts";
import { checkTransition, merge, TaskConflictError } from "./merge.ts";
import { type MergeBase, MergeBases } from "./merge-bases.ts";
import { checkPrefix, nameOf } from "./names.ts";
import { type Standing, TaskRecords } from "./records.ts";
import { taskFromJson, taskToJson } from "./task-json.ts";

export interface StatekeelTaskStoreOptions {
  client: Statekeel;
  /** Keeps one agent's tasks apart from another's. Replicas share it. The default is "a2a". */
  prefix?: string;
  /** Names the owner of a call, as in the SDK's own stores. The default is the user's name, or "unknown". */
  ownerResolver?: (context: ServerCallContext) => string;
}

const ATTEMPTS = 100;

const baseOn = (stored: Stored): MergeBase => ({ task_id: stored.row.task_id, seen: stored.tree.task, stored });
const absent = (task_id: string): MergeBase => ({ task_id, seen: undefined, stored: null });

/** A task store for `@a2a-js/sdk` that any number of replicas may share. */
export class StatekeelTaskStore implements TaskStore {
  readonly #client: Statekeel;
  readonly #prefix: string;
  readonly #ownerOf: (context: ServerCallContext) => string;
  readonly #records: TaskRecords;
  readonly #events: EventAppender;
  readonly #bases = new MergeBases();

  constructor(options: StatekeelTaskStoreOptions) {
    if (!options?.client?.tasks)
      throw new TypeError(
        '"client" must be a Statekeel: new StatekeelTaskStore({ client: new Statekeel({ url }) }).',
      );
    this.#client = options.client;
    this.#prefix = checkPrefix(options.prefix ?? "a2a");
    this.#ownerOf = options.ownerResolver ?? resolveUserScope;
    this.#records = new TaskRecords(options.client);
    this.#events = new EventAppender(options.client);
  }

  /** The `--principal` that a scoped token needs for this caller's tasks. */
  principalOf(context: ServerCallContext): string {
    return `${this.#prefix}/${nameOf(context.tenant ?? "")}/${nameOf(this.#ownerOf(context))}`;
  }

  /** The `task_id` under which the store has this task and its events. */
  taskIdOf(id: string, context: ServerCallContext): string {
    return this.#addressOf(id, context).task_id;
  }

  async load(id: string, context: ServerCallContext): Promise<Task | undefined> {
    const task_id = this.taskIdOf(id, context);
    const { stored } = await this.#read(task_id);
    const base = stored ? baseOn(stored) : absent(task_id);
    const task = stored ? taskFromJson(stored.tree.task) : undefined;
    if (task) this.#bases.setForTask(task, base);
    this.#bases.setForContext(context, base);
    return task;
  }

  async save(task: Task, context: ServerCallContext): Promise<void> {
    if (typeof task?.id !== "string" || !task.id) throw new TypeError('A task needs an "id" to be saved.');
    const address = this.#addressOf(task.id, context);
    const base = this.#bases.find(address.task_id, task, context) ?? absent(address.task_id);
    const { stored, next } = await this.#write(address, base, taskToJson(task, base.seen));
    this.#bases.setForTask(task, next);
    if ((this.#bases.latest(address.task_id, context) ?? base) === base) this.#bases.setForContext(context, next);
    await this.#events.append(stored);
  }

  async list(params: ListTasksRequest, context: ServerCallContext): Promise<ListTasksResponse> {
    const page = await listPage(this.#client, this.#records, this.principalOf(context), params);
    const tasks = page.tasks.map((json) => {
      const task = taskFromJson(json);
      // Saving a listed task must not remove what the list left out.
      this.#bases.setForTask(task, staleBase(this.#addressOf(task.id, context), json));
      return task;
    });
    return { ...page, tasks };
  }

  #addressOf(id: string, context: ServerCallContext): TaskAddress {
    const principal = this.principalOf(context);
    return { principal, task_id: `${principal}/${nameOf(id)}` };
  }

  async #read(task_id: string): Promise<Standing> {
    const standing = await this.#records.read(task_id);
    if (standing.stored && this.#events.mayBeMissing(standing.stored)) await this.#events.repair(standing.stored);
    return standing;
  }

  /** Stores `ours` on its base, or failing that merges it into whatever is stored. */
  async #write(
    address: TaskAddress,
    base: MergeBase,
    ours: TaskJson,
  ): Promise<{ stored: Stored; next: MergeBase }> {
    let standing: Standing = { stored: base.stored ?? null, revision: base.stored?.revision ?? "" };
    let task = ours;
    const progress = { parts: [] };
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (attempt > 0 || base.stored !== undefined) {
        const previous = standing.stored;
        const version = versionAfter(previous, address, task);
        if (previous) checkTransition(ours.id, previous.row.state, version.row.state);
        if (previous && this.#events.mayBeMissing(previous)) await this.#events.repair(previous);
        const stored = await this.#records.write(standing, version, progress);
        if (stored) return { stored, next: task === ours ? baseOn(stored) : staleBase(address, ours) };
      }
      if (attempt > 0) await sleep(Math.random() * Math.min(2 ** attempt, 100));
      standing = await this.#read(address.task_id);
      const theirs = standing.stored?.tree.task;
      // A revision without a task is that of a first save that has only stored pieces so far.
      if (!theirs && (base.seen || !standing.revision))
        throw new TaskNotFoundError(`Task ${JSON.stringify(ours.id)} was purged before this save.`);
      task = theirs ? (snapshot(merge(base.seen, ours, theirs), theirs) as TaskJson) : ours;
    }
    throw new TaskConflictError(ours.id, `other saves came first ${ATTEMPTS} times`);
  }
}

/** The base of a task that lacks some of what is stored, so that its next save must be merged. */
const staleBase = ({ task_id }: TaskAddress, seen: TaskJson): MergeBase => ({ task_id, seen });
