import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { FatalError, messageOf } from "@statekeel/base";
import { open } from "lmdb";

/**
 * Creates the data folder and takes it for this process. Returns the function that gives it up.
 *
 * Node has no file locks, but LMDB ties each of its readers to one that the kernel holds, and that ends
 * with the process however it ends. So the owner is whoever is reading an empty database.
 */
export function lockFolder(folder: string): () => Promise<void> {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new FatalError(
      `Cannot use ${folder} for data (${messageOf(error)}). Give --data a folder you can write to.`,
    );
  }
  const inUse = (holder: string): FatalError =>
    new FatalError(`${folder} is in use by ${holder}. Stop it, or give --data another folder.`);

  const database = open({ path: join(folder, "owner.mdb"), noSubdir: true, overlappingSync: false });
  let reading: { done(): void };
  try {
    reading = database.useReadTransaction();
  } catch {
    // The kernel's lock is by process id, so this is a process with ours in another container.
    throw inUse("a process in another container");
  }
  database.readerCheck();
  const readers = Array.from(database.readerList().matchAll(/^\s*(\d+)\s/gm), ([, pid]) => Number(pid));
  const other = readers.find((pid) => pid !== process.pid);
  if (other !== undefined) throw inUse(`process ${other}`);
  return () => {
    reading.done();
    return database.close();
  };
}
