import type { Task } from "@a2a-js/sdk";
import type { Stored, TaskJson } from "./layout.ts";

/** What a caller's task was made from. */
export interface MergeBase {
  task_id: string;
  /** The task as the caller last had it from us, or gave it to us. */
  seen: TaskJson | undefined;
  /** The version that holds just that: null for an absent task, and undefined if no version does. */
  stored?: Stored | null;
}

const TASKS_PER_CONTEXT = 64;

/**
 * `save` is not told what was loaded. The SDK saves the very object that it loaded, except for a `task`
 * event, where it saves a new one in the same call context. Applications also save spread copies, which
 * share an array with the original. All of it is referenced weakly, and goes with the task and the request.
 */
export class MergeBases {
  readonly #byObject = new WeakMap<object, MergeBase>();
  readonly #byContext = new WeakMap<object, Map<string, MergeBase>>();

  find(task_id: string, task: Task, context: object): MergeBase | undefined {
    for (const part of partsOf(task)) {
      const base = this.#byObject.get(part);
      if (base?.task_id === task_id) return base;
    }
    return this.latest(task_id, context);
  }

  latest(task_id: string, context: object): MergeBase | undefined {
    return this.#byContext.get(context)?.get(task_id);
  }

  setForTask(task: Task, base: MergeBase): void {
    for (const part of partsOf(task)) if (part) this.#byObject.set(part, base);
  }

  setForContext(context: object, base: MergeBase): void {
    let bases = this.#byContext.get(context);
    if (!bases) {
      bases = new Map();
      this.#byContext.set(context, bases);
    }
    bases.set(base.task_id, base);
    if (bases.size > TASKS_PER_CONTEXT) bases.delete(bases.keys().next().value as string);
  }
}

const partsOf = (task: Task): object[] => [task, task.history, task.artifacts];
