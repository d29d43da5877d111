import { randomUUID } from "node:crypto";
import { openSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "@statekeel/schemas";

/** An open file with no name, so that its copy of users' data ends with this process, however that ends. */
export function openScratch(folder: string): number {
  const path = join(folder, `.statekeel-${randomUUID()}`);
  const descriptor = openSync(path, "wx+", 0o600);
  rmSync(path);
  return descriptor;
}

/** Unlike a stream, it never closes the file, which would be the end of it. */
export function* readScratch(descriptor: number, start = 0, end = Number.POSITIVE_INFINITY): Generator<Buffer> {
  for (let at = start; at < end; ) {
    const block = Buffer.allocUnsafe(Math.min(MIB, end - at));
    const size = readSync(descriptor, block, 0, block.length, at);
    if (size === 0) return;
    at += size;
    yield block.subarray(0, size);
  }
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** For a file or folder that must have a name: it is removed when `work` ends, or the process is told to. */
export async function removingAfter<T>(path: string, work: () => Promise<T>): Promise<T> {
  const remove = (): void => {
    rmSync(path, { recursive: true, force: true });
    process.off("exit", remove);
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
  };
  const stop = (signal: NodeJS.Signals): void => {
    remove();
    process.kill(process.pid, signal);
  };
  process.on("exit", remove);
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  try {
    return await work();
  } finally {
    remove();
  }
}
