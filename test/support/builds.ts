import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { removeFolder } from "../servers/process.ts";
import { BIN } from "../servers/statekeel.ts";

/** Other builds than this one. Each is inside the checkout, to find the same packages, and ends with its test. */

function buildFolder(): string {
  const cache = join(dirname(BIN), "../.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "build-"));
  onTestFinished(() => removeFolder(folder));
  return folder;
}

/** The command as a release built it. */
export function releasedBuild(release: string): string {
  const folder = buildFolder();
  execFileSync("tar", [
    "-xzf",
    fileURLToPath(new URL(`../stored/${release}/dist.tar.gz`, import.meta.url)),
    "-C",
    folder,
  ]);
  return join(folder, "statekeel.js");
}

/** A copy of the built product with some of its text replaced. */
export function mutant(replacements: [RegExp, string][]): string {
  const folder = buildFolder();
  cpSync(dirname(BIN), folder, { recursive: true });
  for (const [pattern, replacement] of replacements) {
    const files = readdirSync(folder)
      .map((name) => join(folder, name))
      .filter((path) => path.endsWith(".js") && readFileSync(path, "utf8").match(pattern));
    expect(files, `${pattern} is in the product`).not.toEqual([]);
    for (const path of files) writeFileSync(path, readFileSync(path, "utf8").replace(pattern, replacement));
  }
  return join(folder, "statekeel.js");
}
