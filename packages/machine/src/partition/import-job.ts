import type { ImportJob } from "@statekeel/schemas";
import { isUnder } from "../core/prefixes.ts";
import { defineTable } from "../core/table.ts";

export const IMPORT = defineTable<{ offset: number; job: ImportJob | null }>("i", {
  offset: "long",
  job: ["null", "statekeel.ImportJob"],
}).key("");

/** None, one, or several. */
export type Names = string | string[] | null;

export const namesIn = (names: Names): string[] => (names === null ? [] : [names].flat());

export function asNames(list: readonly string[] = []): Names {
  const names = [...new Set(list)];
  return names.length > 1 ? names : (names[0] ?? null);
}

/** What an export holds, and so what its import covers. With neither, everything. */
export interface Coverage {
  /** Whole segments. */
  prefix: Names;
  principal: Names;
}

export function coversAll({ prefix, principal }: Coverage): boolean {
  return prefix === null && principal === null;
}

export function coversKey(cover: Coverage, key: string): boolean {
  return coversAll(cover) || namesIn(cover.prefix).some((prefix) => isUnder(prefix, key));
}

/** Null stands for any principal. */
export function coversPrincipal(cover: Coverage, principal: string | null | undefined): boolean {
  return coversAll(cover) || namesIn(cover.principal).some((name) => name === (principal ?? name));
}

/** The same for a task id's owner. An unused id, which has none, may yet turn out to be an imported task's. */
export function coversOwner(job: ImportJob, owner: string | undefined): boolean {
  return coversAll(job) || (job.principal !== null && (!owner || namesIn(job.owner).includes(owner)));
}

/** Whether it covers any key that begins with `start`. */
export function coversStart(cover: Coverage, start: string): boolean {
  return coversKey(cover, start) || namesIn(cover.prefix).some((prefix) => prefix.startsWith(start));
}
