import { isUnder } from "../identity.ts";
import type { ImportJob } from "../records.ts";
import { defineTable } from "./table.ts";

export const IMPORT = defineTable<{ offset: number; job: ImportJob | null }>("i", {
  offset: "long",
  job: ["null", "statekeel.ImportJob"],
}).key("");

/** What an export holds, and so what its import covers. With neither, everything. */
export interface Cover {
  /** Whole segments. */
  prefix: string | null;
  principal: string | null;
}

export function coversAll({ prefix, principal }: Cover): boolean {
  return prefix === null && principal === null;
}

export function coversKey(cover: Cover, key: string): boolean {
  return cover.prefix === null ? coversAll(cover) : isUnder(cover.prefix, key);
}

/** Null stands for any principal. */
export function coversPrincipal(cover: Cover, principal: string | null | undefined): boolean {
  return cover.principal === null ? coversAll(cover) : (principal ?? cover.principal) === cover.principal;
}

/** Whether it covers any key that begins with `start`. */
export function coversStart(cover: Cover, start: string): boolean {
  return coversKey(cover, start) || !!cover.prefix?.startsWith(start);
}
