import { randomUUID } from "node:crypto";
import {
  closeSync,
  createWriteStream,
  existsSync,
  fstatSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import { FatalError } from "@statekeel/base";
import { MIB } from "@statekeel/schemas";
import { openScratch, readScratch, removingAfter } from "./scratch.ts";
import { STANDARD } from "./standard-stream.ts";

/** Gives a file a second name, in one step with the check that nothing has that name. Says whether it did. */
export function placeIfFree(from: string, to: string): boolean {
  const isTaken = (error: unknown): boolean => (error as { code?: string }).code === "EEXIST";
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if (isTaken(error)) return false;
  }
  // Some disks have no hard links. There, an empty file holds the name for a moment.
  try {
    closeSync(openSync(to, "wx", 0o600));
  } catch (error) {
    if (isTaken(error)) return false;
    throw error;
  }
  renameSync(from, to);
  return true;
}

/** Where a file goes: a path, or standard output. Nothing shows there until the file is whole. */
export class Target {
  /** For scratch files: the disk that was chosen for the data. */
  readonly folder: string;
  /** For messages. */
  readonly name: string;

  /** `ifTaken` completes the error for a file that exists. Throws at once for what is wrong already. */
  constructor(
    readonly path: string,
    private readonly policy: { replace: boolean; ifTaken: string },
  ) {
    this.folder = path === STANDARD ? tmpdir() : dirname(resolve(path));
    this.name = path === STANDARD ? "standard output" : path;
    if (path === STANDARD) return;
    if (!existsSync(this.folder))
      throw new FatalError(`The folder ${dirname(path)} does not exist. Make it first.`);
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new FatalError(`${path} is not a plain file. Name one to write.`);
    if (!policy.replace && lstatSync(path, { throwIfNoEntry: false })) throw this.#taken();
  }

  /** Writes the bytes to a scratch file, to be delivered or closed. */
  async draft(blocks: AsyncIterable<Buffer>): Promise<number> {
    const scratch = openScratch(this.folder);
    const source = Readable.from(blocks, { objectMode: false, highWaterMark: 2 * MIB });
    const keep = async (bytes: AsyncIterable<Buffer>): Promise<void> => {
      for await (const block of bytes) writeFileSync(scratch, block);
    };
    await (/\.gz$/i.test(this.path)
      ? pipeline(source, createGzip({ level: constants.Z_BEST_SPEED, chunkSize: MIB }), keep)
      : pipeline(source, keep));
    return scratch;
  }

  async deliver(draft: number): Promise<void> {
    try {
      if (this.path !== STANDARD) await this.#place(readScratch(draft));
      // To a file, `process.stdout` would not notice that a full disk took only part of the last block.
      else if (fstatSync(1).isFile()) for (const block of readScratch(draft)) writeFileSync(1, block);
      else await pipeline(readScratch(draft), process.stdout, { end: false });
    } finally {
      closeSync(draft);
    }
  }

  /** The file is private, and takes its name only once it is on the disk. Until then it has one that nobody else uses. */
  #place(blocks: Iterable<Buffer>): Promise<void> {
    const partial = join(this.folder, `.statekeel-${randomUUID()}.partial`);
    return removingAfter(partial, async () => {
      await pipeline(blocks, createWriteStream(partial, { fd: openSync(partial, "wx", 0o600), flush: true }));
      if (this.policy.replace) renameSync(partial, this.path);
      else if (!placeIfFree(partial, this.path)) throw this.#taken();
    });
  }

  #taken(): FatalError {
    return new FatalError(`${this.path} exists. ${this.policy.ifTaken}`);
  }
}
