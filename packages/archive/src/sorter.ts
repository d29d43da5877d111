import { closeSync, readSync, writeFileSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { openScratch } from "./scratch.ts";

const RUN_CHARACTERS = 2 * 2 ** 20;
const READ_BYTES = 32 * 1024;

/** Sorts any number of lines in bounded memory: sorted runs go to a file, and are merged from there. */
export class Sorter {
  readonly #runEnds: number[] = [];
  #descriptor: number | undefined;
  #lines: string[] = [];
  #characters = 0;

  constructor(
    private readonly folder: string,
    private readonly runCharacters = RUN_CHARACTERS,
  ) {}

  add(line: string): void {
    this.#lines.push(line);
    this.#characters += line.length;
    if (this.#characters < this.runCharacters) return;
    const bytes = Buffer.from(`${this.#lines.sort().join("\n")}\n`);
    this.#descriptor ??= openScratch(this.folder);
    writeFileSync(this.#descriptor, bytes);
    this.#runEnds.push((this.#runEnds.at(-1) ?? 0) + bytes.length);
    [this.#lines, this.#characters] = [[], 0];
  }

  /** May be used once. */
  *sorted(): Generator<string> {
    /** The next line of each run, the lowest last. */
    const heads: { line: string; run: Iterator<string> }[] = [];
    const advance = (run: Iterator<string>): void => {
      const { done, value: line } = run.next();
      if (done) return;
      let [low, high] = [0, heads.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((heads[middle]?.line as string) > line) low = middle + 1;
        else high = middle;
      }
      heads.splice(low, 0, { line, run });
    };
    advance(this.#lines.sort().values());
    for (const [at, end] of this.#runEnds.entries()) advance(this.#run(this.#runEnds[at - 1] ?? 0, end));
    for (let head = heads.pop(); head; head = heads.pop()) {
      yield head.line;
      advance(head.run);
    }
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  *#run(start: number, end: number): Generator<string> {
    const bytes = Buffer.allocUnsafe(READ_BYTES);
    const decoder = new StringDecoder();
    let unfinished = "";
    for (let at = start; at < end; ) {
      const size = readSync(this.#descriptor as number, bytes, 0, Math.min(READ_BYTES, end - at), at);
      const lines = (unfinished + decoder.write(bytes.subarray(0, size))).split("\n");
      unfinished = lines.pop() as string;
      at += size;
      yield* lines;
    }
  }
}
