import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { assemblerOf, laidOpen, layeredRecordsIn } from "../layers.ts";
import { marksIn, marksOf } from "./journal.ts";
import type { Model } from "./model.ts";
import { KEYS, TASKS } from "./names.ts";

/** Those that are no part of another, and so can be searched for. */
const NAMES = [...KEYS, ...TASKS].filter((name) => !KEYS.some((key) => key !== name && key.includes(name)));

/** Waits until an embedded store's files hold the marks and names of the live writes, and of no others. */
export async function checkDisks({ journal: { live } }: Model, folder: string): Promise<void> {
  const check = () => {
    const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
    const bytes = Buffer.concat(files.map(({ name }) => readFileSync(join(folder, name))));
    const text = laidOpen(bytes).toString("latin1");
    expect(marksIn(text), "the marks on the disk").toEqual(marksOf(live));
    expect(
      NAMES.filter((name) => text.includes(name)),
      "the names on the disk",
    ).toEqual(NAMES.filter((name) => live.some((write) => write.name === name)));
    // A delta without its base shows no whole mark.
    const records = layeredRecordsIn(bytes);
    const wholeOf = assemblerOf(records);
    expect(new Set(records.map((record) => String(wholeOf(record)))), "the payloads on the disk").toEqual(
      new Set(live.flatMap(({ change }) => change.state ?? change.task?.document ?? [])),
    );
  };
  await vi.waitFor(check, { timeout: 60_000, interval: 250 });
}
