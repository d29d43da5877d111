import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";
import { until } from "../servers/process.ts";
import { laidOpen } from "./layers.ts";

export const ERASING = ["--erase-within", "2s"];
export const newMarker = () => `MARK${randomBytes(8).toString("hex")}`;

/** The bytes of every file that holds the store's data: the broker's, a Redis dump, or the embedded ones. Payloads are laid open. */
export async function filesOf(store): Promise<Buffer> {
  const { folder } = inject("kafka");
  await store.redis?.call("save").catch(() => {});
  const topics = () =>
    readdirSync(folder)
      .filter((name) => name.startsWith(store.namespace))
      .map((name) => join(folder, name));
  try {
    const folders = store.redis ? [store.redis.folder, ...topics()] : [store.folder];
    const paths = folders.flatMap((path) =>
      readdirSync(path)
        .filter((name) => !name.includes("index"))
        .map((name) => join(path, name)),
    );
    return laidOpen(Buffer.concat(paths.map((path) => readFileSync(path))));
  } catch (error) {
    // A file was renamed under us, and what it held may be in another.
    if (error.code !== "ENOENT") throw error;
    return filesOf(store);
  }
}

export async function untilGone(store, marker: string): Promise<Buffer> {
  let clear = 0;
  return until(
    `${marker} left the disks`,
    async () => {
      const files = await filesOf(store);
      clear = files.includes(marker) ? 0 : clear + 1;
      await new Promise((resolve) => setTimeout(resolve, 200));
      return clear >= 2 && files;
    },
    150_000,
  );
}
