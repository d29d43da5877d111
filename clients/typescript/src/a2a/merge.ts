import { isDeepStrictEqual as same } from "node:util";
import { TaskNotCancelableError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { type Fields, stateOf, type TaskJson } from "./layout.ts";

/** A save that could not be stored without losing another's. Nothing of it was stored. */
export class TaskConflictError extends Error {
  override readonly name = "TaskConflictError";

  constructor(id: string, cause: string) {
    super(`Task ${JSON.stringify(id)} was not saved: ${cause}. Load it, and make the change again.`);
  }
}

const TERMINAL = new Set(["COMPLETED", "FAILED", "CANCELED", "REJECTED"].map((name) => `TASK_STATE_${name}`));

function ended(id: string, state: string): Error {
  return new UnsupportedOperationError(`Task ${JSON.stringify(id)} has already ended as ${state}.`);
}

/** Throws what the SDK answers when it sees for itself that the task has ended. */
export function checkTransition(id: string, from: string, to: string): void {
  if (from === to || !TERMINAL.has(from)) return;
  if (to !== "TASK_STATE_CANCELED") throw ended(id, from);
  throw new TaskNotCancelableError(`Task ${JSON.stringify(id)} has already ended as ${from}.`);
}

/** Resolves a value that both sides changed, each in its own way. */
type Resolve<T> = (base: T | undefined, ours: T | undefined, theirs: T | undefined) => T | undefined;

function pick<T>(base: T | undefined, ours: T | undefined, theirs: T | undefined, resolve?: Resolve<T>) {
  if (same(base, ours)) return theirs;
  return !resolve || same(base, theirs) ? ours : resolve(base, ours, theirs);
}

function mergeMaps<T>(base: Map<string, T>, ours: Map<string, T>, theirs: Map<string, T>, resolve?: Resolve<T>) {
  return [...new Set([...theirs.keys(), ...ours.keys()])].flatMap((name): [string, T][] => {
    const value = pick(base.get(name), ours.get(name), theirs.get(name), resolve);
    return value === undefined ? [] : [[name, value]];
  });
}

/** Field by field. Where both changed one, ours is the later, and wins. */
const mergeFields: Resolve<Fields> = (base, ours, theirs) => {
  const mapOf = (fields: Fields = {}) => new Map(Object.entries(fields));
  return Object.fromEntries(mergeMaps(mapOf(base), mapOf(ours), mapOf(theirs)));
};

/** An id may repeat in a list, so each item is also named by which of those it is. */
function byId(items: Fields[] | undefined, field: string): Map<string, Fields> {
  const counts = new Map<unknown, number>();
  const named = (item: Fields): [string, Fields] => {
    const count = counts.get(item[field]) ?? 0;
    counts.set(item[field], count + 1);
    return [`${count} ${item[field]}`, item];
  };
  return new Map(items?.map(named));
}

const partsOf = (artifact: Fields | undefined): unknown[] => (artifact?.parts as unknown[]) ?? [];

const startsWith = (parts: unknown[], start: unknown[]): boolean => same(parts.slice(0, start.length), start);

function mergeArtifact(id: string): Resolve<Fields> {
  return (base, ours, theirs) => {
    const [before, mine, others] = [partsOf(base), partsOf(ours), partsOf(theirs)];
    let parts: unknown[];
    if (base && ours && theirs && startsWith(mine, before)) parts = [...others, ...mine.slice(before.length)];
    else if (startsWith(mine, others)) parts = mine;
    else if (!base && startsWith(others, mine)) parts = others;
    else throw new TaskConflictError(id, "it would replace an artifact that another save has just written");
    const metadata = pick(
      base?.metadata as Fields,
      ours?.metadata as Fields,
      theirs?.metadata as Fields,
      mergeFields,
    );
    return ours && { ...mergeFields(base, ours, theirs), parts, metadata };
  };
}

/** Makes the changes from `base` to `ours` again on `theirs`, as if ours had waited its turn. */
export function merge(base: TaskJson | undefined, ours: TaskJson, theirs: TaskJson): TaskJson {
  const list = (name: "history" | "artifacts", field: string, resolve?: Resolve<Fields>): Fields[] =>
    mergeMaps(byId(base?.[name], field), byId(ours[name], field), byId(theirs[name], field), resolve).map(
      ([, item]) => item,
    );
  const history = list("history", "messageId");
  const isLateMessage = stateOf(ours) !== stateOf(theirs) && history.length > (theirs.history?.length ?? 0);
  const merged = {
    ...mergeFields(base, ours, theirs),
    history,
    artifacts: list("artifacts", "artifactId", mergeArtifact(ours.id)),
    metadata: pick(base?.metadata, ours.metadata, theirs.metadata, mergeFields),
  } as TaskJson;
  checkTransition(ours.id, stateOf(theirs), stateOf(merged));
  if (isLateMessage && TERMINAL.has(stateOf(theirs))) throw ended(ours.id, stateOf(theirs));
  return merged;
}
