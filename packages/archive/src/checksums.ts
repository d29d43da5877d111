import { hash } from "node:crypto";
import { messageOf } from "@statekeel/base";
import { MIB, serialize } from "@statekeel/schemas";
import { type InputFile, unpacked } from "./input.ts";

/**
 * NDJSON in which each line ends with a `sum`: the SHA-256 of that line with the sum of the line before
 * in its place. So the first line that is edited, dropped or moved shows, and the last sum covers all.
 */

const FIRST_SUM = "0".repeat(64);
const [BEFORE_SUM, AFTER_SUM] = [',"sum":"', '"}'];
const SUM_FIELD_BYTES = BEFORE_SUM.length + FIRST_SUM.length + AFTER_SUM.length;
const BLOCK_BYTES = MIB;
/** Twice the largest envelope that a store can be set to take, and the rest of a line. */
const LINE_BYTES_MAX = 65 * MIB;

/** Seals lines into blocks of bytes. */
export class ChecksumWriter {
  /** Of the last line. */
  sum = FIRST_SUM;
  readonly counts: Record<string, number> = {};
  /** For the caller to take. */
  readonly full: Buffer[] = [];
  #block = Buffer.alloc(0);
  #at = 0;

  add(line: Record<string, unknown>): void {
    const text = String(serialize(line));
    const bytesMax = SUM_FIELD_BYTES + (text.length > BLOCK_BYTES ? Buffer.byteLength(text) : 3 * text.length);
    if (this.#at + bytesMax > this.#block.length) {
      this.flush();
      this.#block = Buffer.allocUnsafe(BLOCK_BYTES + bytesMax);
    }
    // The seal takes the place of the closing brace.
    const sumFieldAt = this.#at + this.#block.write(text, this.#at) - 1;
    const end = sumFieldAt + this.#block.write(`${BEFORE_SUM}${this.sum}${AFTER_SUM}\n`, sumFieldAt, "latin1");
    this.sum = hash("sha256", this.#block.subarray(this.#at, end - 1));
    this.#block.write(this.sum, end - 1 - AFTER_SUM.length - FIRST_SUM.length, "latin1");
    this.#at = end;
    this.counts[line.type as string] = (this.counts[line.type as string] ?? 0) + 1;
  }

  flush(): void {
    if (this.#at > 0) this.full.push(this.#block.subarray(0, this.#at));
    this.#block = this.#block.subarray(this.#at);
    this.#at = 0;
  }
}

/** What is wrong with a file, and on which of its lines. */
export class BadLine extends Error {
  constructor(
    readonly path: string,
    readonly line: number,
    fault: string,
  ) {
    super(`${path}, line ${line}: ${fault}`);
  }
}

export interface ChecksummedLine {
  /** Counting blank lines, as an editor does. */
  number: number;
  bytes: Buffer;
  /** The sum of the line before. */
  previous: string;
}

function trimmed(line: Buffer, isFirst: boolean): Buffer {
  let [start, end] = [isFirst && line.toString("utf8", 0, 3) === "\ufeff" ? 3 : 0, line.length];
  while (start < end && (line[end - 1] as number) <= 0x20) end--;
  while (start < end && (line[start] as number) <= 0x20) start++;
  return line.subarray(start, end);
}

async function* blocksOf(
  input: InputFile,
  onProgress: (done: number, total: number) => void,
): AsyncGenerator<Buffer> {
  yield* unpacked(input, onProgress);
  yield Buffer.from("\n");
}

/** A file's lines, a block at a time. Throws a `BadLine`, after yielding those before it, for the first whose sum is wrong. */
export async function* checksummedLines(
  input: InputFile,
  onProgress: (done: number, total: number) => void = () => {},
): AsyncGenerator<ChecksummedLine[]> {
  let [number, previous] = [0, FIRST_SUM];
  let unfinished: Buffer[] = [];
  const hasRightSum = (bytes: Buffer, sumAt: number): boolean => {
    if (bytes.length < SUM_FIELD_BYTES || bytes.toString("latin1", sumAt - BEFORE_SUM.length, sumAt) !== BEFORE_SUM)
      return false;
    const stated = bytes.toString("latin1", sumAt, sumAt + FIRST_SUM.length);
    bytes.write(previous, sumAt, "latin1");
    if (hash("sha256", bytes) !== stated) return false;
    bytes.write(stated, sumAt, "latin1");
    previous = stated;
    return true;
  };

  try {
    for await (const block of blocksOf(input, onProgress)) {
      const lines: ChecksummedLine[] = [];
      let at = 0;
      for (let end = block.indexOf(0x0a); end >= 0; at = end + 1, end = block.indexOf(0x0a, at)) {
        const rest = block.subarray(at, end);
        const bytes = trimmed(at === 0 ? Buffer.concat([...unfinished, rest]) : rest, ++number === 1);
        if (bytes.length === 0) continue;
        const line = { number, bytes, previous };
        if (!hasRightSum(bytes, bytes.length - AFTER_SUM.length - FIRST_SUM.length)) {
          yield lines;
          const fault =
            previous === FIRST_SUM
              ? "This is no sealed first line. It was changed, or Statekeel did not write the file."
              : "Its sum is wrong: it was changed or cut short, or a line before it is missing or out of order.";
          throw new BadLine(input.name, number, fault);
        }
        lines.push(line);
      }
      unfinished = at === 0 ? [...unfinished, block] : [block.subarray(at)];
      yield lines;
      if (unfinished.reduce((sum, { length }) => sum + length, 0) > LINE_BYTES_MAX)
        throw new BadLine(input.name, number + 1, "It is longer than any line that Statekeel writes.");
    }
  } catch (error) {
    if (!String((error as { code?: string }).code).startsWith("Z_")) throw error;
    throw new BadLine(
      input.name,
      number + 1,
      `The file is cut short, or its gzip is damaged (${messageOf(error)}).`,
    );
  }
}
