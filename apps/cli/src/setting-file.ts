import { readFileSync } from "node:fs";
import { STANDARD } from "@statekeel/archive/standard-stream";
import { FatalError, messageOf } from "@statekeel/base";
import { readInputSync } from "./standard-input.ts";

/** A file's text, without the byte order mark and the final line break that editors add. */
export function readSetting(flag: string, path: string): string {
  try {
    return new TextDecoder()
      .decode(path === STANDARD ? readInputSync() : readFileSync(path))
      .replace(/[\r\n]+$/, "");
  } catch (error) {
    throw new FatalError(`${flag} cannot be read (${messageOf(error)}).`);
  }
}
