import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DiskFile } from "../src/file.ts";

test("a rewrite drops every trace of what was removed, and loses no write made meanwhile", async () => {
  const folder = mkdtempSync(join(tmpdir(), "statekeel-disk-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "file.mdb");
  let file = new DiskFile(path);
  const keyOf = (n) => Buffer.from(`${String(n).padStart(5, "0")}${n % 2 ? "SECRET" : ""}`);
  const numbers = Array.from({ length: 20_000 }, (_, n) => n);
  await file.write(numbers.map((n) => [keyOf(n), Buffer.alloc(200, n % 2 ? "SECRET" : "kept")]));
  await file.write(numbers.filter((n) => n % 2).map((n) => [keyOf(n), null]));
  expect(readFileSync(path).includes("SECRET")).toBe(true);

  let rewriting = true;
  const rewritten = Promise.all([file.rewrite(), file.rewrite()]).then(() => {
    rewriting = false;
  });
  let writes = 0;
  for (; rewriting; writes++)
    await file.write([
      [keyOf(4 * writes), Buffer.from("new")],
      [keyOf(4 * writes + 2), null],
    ]);
  await rewritten;
  await file.close();

  file = new DiskFile(path);
  expect(writes).toBeGreaterThan(3);
  for (const n of numbers.filter((n) => n % 2 === 0)) {
    const touched = n % 4 ? undefined : "new";
    expect(file.get(keyOf(n))?.toString("latin1", 0, 3)).toBe(n < 4 * writes ? touched : "kep");
  }
  await file.close();
  expect(readFileSync(path).includes("SECRET")).toBe(false);
  expect(readdirSync(folder).sort()).toEqual(["file.mdb", "file.mdb-lock"]);
});
