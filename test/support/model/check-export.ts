import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { exportStore } from "../../../apps/cli/src/archive/export.ts";
import type { Http } from "../http.ts";
import { byName, marksIn, marksOf, plain } from "./journal.ts";
import type { Model } from "./model.ts";
import { type GrantNeeded, reaches } from "./names.ts";

const CHANGES = ["put", "tombstone", "delete", "task", "event", "call"];

/** Exports the store, or a part of it, to `path`. The file must hold the live writes of that part, and no other's mark. */
export async function checkExport(
  { journal }: Model,
  { url }: Http,
  path: string,
  part?: GrantNeeded & { credentials?: boolean },
): Promise<void> {
  const what = `the export of ${JSON.stringify(part ?? "everything")}`;
  const writes = journal.live.filter(
    (write) => reaches(part, write) && !(write.credential && part && !part.credentials),
  );
  try {
    await exportStore(path, { url, force: true, ...part });
  } catch (error) {
    // An export that matches nothing fails.
    if (error.code === "absent" && part && writes.length === 0) return;
    throw error;
  }
  const text = readFileSync(path, "utf8");
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(byName(lines.filter(({ type }) => CHANGES.includes(type)).map(plain)), what).toEqual(
    byName(writes.map(({ change }) => change)),
  );
  expect(marksIn(text), what).toEqual(marksOf(writes));
}
