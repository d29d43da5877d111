import {
  closeSync,
  existsSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { parseTokens, type TokenEntry } from "@statekeel/api";
import { FatalError, messageOf, pause } from "@statekeel/base";
import { readSetting } from "../setting-file.ts";

const LOCK_WAIT_MS = 5000;

function parse(path: string, text: string): TokenEntry[] {
  try {
    return parseTokens(text);
  } catch (error) {
    throw new FatalError(
      `${path} is not a file of tokens: ${messageOf(error)}. Mend it, or make one with statekeel token create.`,
    );
  }
}

export function readTokens(path: string): TokenEntry[] {
  return parse(path, readSetting("--tokens", path));
}

async function createAlone(path: string): Promise<number> {
  for (const deadline = Date.now() + LOCK_WAIT_MS; ; await pause(20)) {
    try {
      return openSync(path, "wx", 0o600);
    } catch (error) {
      if ((error as { code?: string }).code !== "EEXIST")
        throw new FatalError(`--tokens cannot be written (${messageOf(error)}).`);
      if (Date.now() > deadline)
        throw new FatalError(`${path} exists. If no other statekeel token is running, remove it.`);
    }
  }
}

/** The new version is written under a name that is also the lock, so that servers never see half of it and no change is lost. */
export async function changeTokens(given: string, change: (tokens: TokenEntry[]) => TokenEntry[]): Promise<void> {
  const path = existsSync(given) ? realpathSync(given) : given;
  const next = `${path}.lock`;
  const descriptor = await createAlone(next);
  try {
    const before = statSync(path, { throwIfNoEntry: false });
    const text = before ? readSetting("--tokens", path).trim() : "";
    writeFileSync(descriptor, `${JSON.stringify({ tokens: change(text ? parse(path, text) : []) }, null, 2)}\n`);
    if (before) {
      // The server may run as another user.
      if (process.getuid?.() === 0) fchownSync(descriptor, before.uid, before.gid);
      fchmodSync(descriptor, before.mode & 0o664);
    }
    fsyncSync(descriptor);
    renameSync(next, path);
  } catch (error) {
    rmSync(next, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
}
