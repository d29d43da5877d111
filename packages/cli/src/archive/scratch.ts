import { randomUUID } from "node:crypto";
import { openSync, rmSync } from "node:fs";
import { join } from "node:path";

/** An open file with no name, so that its copy of users' data ends with this process, however that ends. */
export function openScratch(folder: string): number {
  const path = join(folder, `.statekeel-${randomUUID()}`);
  const descriptor = openSync(path, "wx+", 0o600);
  rmSync(path);
  return descriptor;
}
