import { createReadStream, fstatSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { MIB } from "@statekeel/schemas";
import { openScratch, readScratch } from "./scratch.ts";
import { STANDARD } from "./standard-stream.ts";

/** Bytes to read: a file, standard input or a scratch copy. */
export interface InputFile {
  /** For messages. */
  name: string;
  /** Unknown for a pipe, which can also be read only once. */
  size: number | undefined;
  read(): AsyncIterable<Buffer> | Iterable<Buffer>;
}

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);

export function inputAt(path: string): InputFile {
  if (path === STANDARD) return { name: "standard input", size: undefined, read: () => process.stdin };
  const stats = statSync(path);
  return {
    name: path,
    size: stats.isFile() ? stats.size : undefined,
    read: () => createReadStream(path, { highWaterMark: MIB }),
  };
}

/** Adds the blocks to the end of a scratch file, from where they can be read any number of times. */
export async function spool(
  name: string,
  blocks: ReturnType<InputFile["read"]>,
  scratch: number,
): Promise<InputFile> {
  const start = fstatSync(scratch).size;
  for await (const block of blocks) writeFileSync(scratch, block);
  const end = fstatSync(scratch).size;
  return { name, size: end - start, read: () => readScratch(scratch, start, end) };
}

export async function rereadable(input: InputFile): Promise<InputFile> {
  return input.size === undefined ? spool(input.name, input.read(), openScratch(tmpdir())) : input;
}

/** Its bytes, unpacked if they are gzip. A pipe has no name to tell that by, so its first bytes do. */
export async function* unpacked(
  { size, read }: InputFile,
  onProgress: (done: number, total: number) => void,
): AsyncGenerator<Buffer> {
  let done = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const block of read()) {
      yield block;
      done += block.length;
      if (size !== undefined) onProgress(done, size);
    }
  }
  const rest = counted();
  let first: Buffer = Buffer.alloc(0);
  while (first.length < GZIP_MAGIC.length) {
    const next = await rest.next();
    if (next.done) break;
    first = Buffer.concat([first, next.value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    yield first;
    yield* rest;
  }
  try {
    if (!first.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC)) return yield* all();
    // An error in either stream reaches the reader of the last.
    yield* pipeline(Readable.from(all(), { objectMode: false }), createGunzip({ chunkSize: MIB }), () => {});
  } finally {
    await rest.return(undefined);
  }
}
