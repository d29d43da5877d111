import { closeSync, fsyncSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { open, type RootDatabase } from "lmdb";

/** A null value removes the key. */
export type Write = readonly [key: Buffer, value: Buffer | null];

export interface KeyRange {
  start: Buffer;
  end: Buffer;
  reverse?: boolean;
  limit?: number;
}

function openDatabase(path: string): RootDatabase<Buffer, Buffer> {
  // Made here so that only its owner can read it, and so that its name survives a power cut.
  closeSync(openSync(path, "a", 0o600));
  syncFolderOf(path);
  return open<Buffer, Buffer>({
    path,
    noSubdir: true,
    encoding: "binary",
    keyEncoding: "binary",
    // The smallest page whose keys fit an identifier of 2,048 bytes.
    pageSize: 8192,
    // Otherwise a write's promise resolves before the disk has it.
    overlappingSync: false,
  });
}

function syncFolderOf(path: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(dirname(path), "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** An ordered map of bytes in one LMDB file. Reads made in one synchronous run see one snapshot. */
export class DiskFile {
  #database: RootDatabase<Buffer, Buffer>;

  constructor(path: string) {
    this.#database = openDatabase(path);
  }

  get(key: Buffer): Buffer | null {
    return this.#database.getBinary(key) ?? null;
  }

  /** From `start`, included, towards `end`, excluded. In reverse, `start` is the higher. */
  entries(range: KeyRange): Iterable<{ key: Buffer; value: Buffer }> {
    return this.#database.getRange(range);
  }

  keys(range: KeyRange): Iterable<Buffer> {
    return this.#database.getKeys(range);
  }

  count(range: KeyRange): number {
    return this.#database.getKeysCount(range);
  }

  /** Atomic, and on the disk when it resolves. */
  async write(writes: readonly Write[]): Promise<void> {
    const database = this.#database;
    await database.batch(() => {
      for (const [key, value] of writes) void (value ? database.put(key, value) : database.remove(key));
    });
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}
