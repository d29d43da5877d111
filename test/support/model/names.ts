/** Few names, so that steps meet. Some are near misses of others, and of the tenant's reach. */

export const SCOPES = [
  ["p/a/run/1", "p/a/run/2", "p/a/cred/1", "p/a"],
  ["p/ab/run/1"],
  ["org/team/a1/cred/x", "org/team/a1/run/x", "org/team/a2/run/x"],
];
export const KEYS = SCOPES.flat();
export const TASKS = ["task-one", "task-two", "task-three"];
export const PRINCIPALS = ["alice", "bob"];

/** A part of the store, as a token or an export names it. */
export interface Reach {
  prefix?: string[];
  principal?: string[];
}

export const TENANT: Reach = { prefix: ["p/a", "org/team/a1"], principal: ["alice"] };

export const isUnder = (prefix: string, key: string) =>
  key === prefix || key.startsWith(prefix.replace(/\/?$/, "/"));

/** `owner` is a call's principal, or that of a task id's first record. No reach means the whole store. */
export function reaches(reach: Reach | undefined, { stream, name, owner }): boolean {
  if (!reach) return true;
  if (stream === "state") return !!reach.prefix?.some((prefix) => isUnder(prefix, name));
  return !!reach.principal?.includes(owner);
}
