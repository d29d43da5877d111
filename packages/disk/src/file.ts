import { closeSync, fsyncSync, openSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { open, type RootDatabase } from "lmdb";

/** A null value removes the key. */
export type FileWrite = readonly [key: Buffer, value: Buffer | null];

export interface ByteRange {
  start: Buffer;
  end: Buffer;
  reverse?: boolean;
  limit?: number;
}

type Database = RootDatabase<Buffer, Buffer>;

const COPY = ".copy";
const COPY_STEP_BYTES = 2 ** 20;

function removeDatabase(path: string): void {
  for (const file of [path, `${path}-lock`]) rmSync(file, { force: true });
}

function writeTo(database: Database, writes: readonly FileWrite[]): Promise<unknown> {
  return database.batch(() => {
    for (const [key, value] of writes) void (value ? database.put(key, value) : database.remove(key));
  });
}

function openDatabase(path: string, draft = false): Database {
  // Made here so that only its owner can read it, and so that its name survives a power cut.
  closeSync(openSync(path, "a", 0o600));
  syncPath(dirname(path));
  return open<Buffer, Buffer>({
    path,
    noSubdir: true,
    encoding: "binary",
    keyEncoding: "binary",
    // The smallest page whose keys fit an identifier of 2,048 bytes.
    pageSize: 8192,
    // Otherwise a write's promise resolves before the disk has it.
    overlappingSync: false,
    noSync: draft,
  });
}

function syncPath(path: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(path, "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** An ordered map of bytes in one LMDB file. Reads made in one synchronous run see one snapshot. */
export class DiskFile {
  #database: Database;

  readonly #writing = new Set<Promise<unknown>>();
  /** During a rewrite: the keys written since they were copied. */
  #changed: Map<string, Buffer> | undefined;
  /** Holds writes back during the last moment of a rewrite. */
  #swapping: Promise<void> | undefined;
  #rewriting: Promise<unknown> = Promise.resolve();
  #closed = false;

  /** A `draft` is synced only when it is closed, and is worthless after a crash. */
  constructor(
    private readonly path: string,
    private readonly draft = false,
  ) {
    removeDatabase(path + COPY);
    this.#database = openDatabase(path, draft);
  }

  get(key: Buffer): Buffer | null {
    return this.#database.getBinary(key) ?? null;
  }

  /** From `start`, included, towards `end`, excluded. In reverse, `start` is the higher. */
  entries(range: ByteRange): Iterable<{ key: Buffer; value: Buffer }> {
    return this.#database.getRange(range);
  }

  keys(range: ByteRange): Iterable<Buffer> {
    return this.#database.getKeys(range);
  }

  count(range: ByteRange): number {
    return this.#database.getKeysCount(range);
  }

  /** Atomic, and on the disk when it resolves. */
  async write(writes: readonly FileWrite[]): Promise<void> {
    while (this.#swapping) await this.#swapping;
    const written = writeTo(this.#database, writes).then(() => {
      if (this.#changed) for (const [key] of writes) this.#changed.set(key.toString("latin1"), key);
    });
    this.#writing.add(written);
    await written.finally(() => this.#writing.delete(written));
  }

  /**
   * Replaces the file with a copy of its entries, while reads and writes go on. LMDB's own compacting
   * copy would not do: removed values stay in free pages, and removed keys in the pages above them.
   * `filter` may change an entry, or drop it with null.
   */
  rewrite(filter: (key: Buffer, value: Buffer) => Buffer | null = (_key, value) => value): Promise<void> {
    const rewritten = this.#rewriting.then(async () => {
      const copy = openDatabase(this.path + COPY);
      const original = this.#database;
      const changed = new Map<string, Buffer>();
      this.#changed = changed;
      const catchUp = (): Promise<unknown> => {
        const writes = Array.from(changed.values(), (key): FileWrite => [key, this.get(key)]);
        changed.clear();
        return writeTo(copy, writes);
      };
      try {
        await this.#copyInto(copy, filter);
        for (let round = 0; round < 5 && changed.size > 100; round++) await catchUp();
        await this.#swap(copy, catchUp);
      } finally {
        this.#changed = undefined;
        await (this.#database === copy ? original : copy).close();
        removeDatabase(this.path + COPY);
      }
    });
    this.#rewriting = rewritten.catch(() => {});
    return rewritten;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#rewriting;
    await this.#database.close();
    if (this.draft) syncPath(this.path);
  }

  async #copyInto(copy: Database, filter: (key: Buffer, value: Buffer) => Buffer | null): Promise<void> {
    for (let start: Buffer | undefined, more = true; more; ) {
      if (this.#closed) throw new Error("the file was closed");
      const writes: FileWrite[] = [];
      let bytes = 0;
      more = false;
      for (const { key, value } of this.#database.getRange({ start })) {
        start = key;
        more = bytes > COPY_STEP_BYTES;
        if (more) break;
        bytes += 200 + value.length;
        writes.push([key, filter(key, value)]);
      }
      await writeTo(copy, writes);
    }
  }

  async #swap(copy: Database, catchUp: () => Promise<unknown>): Promise<void> {
    const swap = async (): Promise<void> => {
      await Promise.allSettled(this.#writing);
      await catchUp();
      // A crash leaves one whole file or the other under the name, and both have every write so far.
      renameSync(this.path + COPY, this.path);
      this.#database = copy;
      renameSync(`${this.path}${COPY}-lock`, `${this.path}-lock`);
      syncPath(dirname(this.path));
    };
    const swapped = swap().finally(() => {
      this.#swapping = undefined;
    });
    this.#swapping = swapped.catch(() => {});
    return swapped;
  }
}
