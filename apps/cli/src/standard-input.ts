import { readSync } from "node:fs";
import { STANDARD } from "@statekeel/archive/standard-stream";
import { FatalError } from "@statekeel/base";
import type { Command } from "commander";

const RETRY_MS = 10;

let holder: string | undefined;

/** Comes before any reading, because a second reader would find the input empty, and the first would get both parts. */
export function reserveStdin(use: string): void {
  if (holder !== undefined) throw new FatalError(`Standard input cannot serve both ${holder} and ${use}.`);
  holder = use;
}

/** Reserves it for every flag that takes a `<file>` and was given `-`. A command reserves it for its own arguments. */
export function reserveStdinForFlags(command: Command): void {
  for (const option of command.options) {
    if (option.flags.endsWith("<file>") && command.getOptionValue(option.attributeName()) === STANDARD)
      reserveStdin(`--${option.name()}`);
  }
}

/** All of it, for a setting, which is read before anything else happens. */
export function readInputSync(): Buffer {
  const blocks: Buffer[] = [];
  const block = Buffer.alloc(65_536);
  for (;;) {
    try {
      const size = readSync(0, block);
      if (size === 0) return Buffer.concat(blocks);
      blocks.push(Buffer.from(block.subarray(0, size)));
    } catch (error) {
      // `readFileSync` gives up here, on a pipe that does not block and whose writer is slow.
      if ((error as { code?: string }).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}
