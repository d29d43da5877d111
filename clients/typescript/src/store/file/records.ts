import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, open, readdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringifyJson } from "../../json.ts";
import type { Write } from "../adapter.ts";
import { StoreError } from "../error.ts";
import { asCount, getPath, tryJson } from "../values.ts";

export type Header = Omit<Write, "json">;

const RECORD = /^[0-9a-f]{64}\.jsonl$/;
const UNFINISHED = /^[0-9a-f]{64}\.jsonl\.new$/;

async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

export async function makeFolder(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let made = path; first && made.length >= first.length; made = dirname(made)) await syncFolder(dirname(made));
}

async function firstLine(path: string): Promise<string> {
  let text = "";
  for await (const chunk of createReadStream(path, { encoding: "utf8", highWaterMark: 4096 })) {
    text += chunk;
    if (chunk.includes("\n")) break;
  }
  return text.split("\n", 1)[0] as string;
}

function damaged(path: string): StoreError {
  return new StoreError("Corrupt", `${path} is damaged. Restore it from a backup, or remove it.`);
}

/**
 * A file for each key: a line of header, then the envelope. The file is named by the key's digest, so
 * no key can leave the folder, be too long, or meet another on a disk that ignores case.
 */
export class Records {
  constructor(readonly folder: string) {}

  #pathOf(key: string): string {
    return join(this.folder, `${hash("sha256", key)}.jsonl`);
  }

  /** Gives every header, and clears away what a crashed writer left. */
  async recover(): Promise<Header[]> {
    await makeFolder(this.folder);
    const headers: Header[] = [];
    for (const name of await readdir(this.folder)) {
      const path = join(this.folder, name);
      if (UNFINISHED.test(name)) await rm(path);
      if (!RECORD.test(name)) continue;
      const header = tryJson(await firstLine(path));
      const key = getPath(header, "key");
      const seq = asCount(getPath(header, "seq"));
      if (typeof key !== "string" || !seq || this.#pathOf(key) !== path) throw damaged(path);
      headers.push({ key, seq, tombstone: getPath(header, "tombstone") === true });
    }
    return headers;
  }

  async text(key: string): Promise<string> {
    const text = await readFile(this.#pathOf(key), "utf8");
    return text.slice(text.indexOf("\n") + 1).trim();
  }

  async value(key: string): Promise<unknown> {
    const value = tryJson(await this.text(key));
    if (value == null) throw damaged(this.#pathOf(key));
    return value;
  }

  /** Atomic, and durable after `sync`. */
  async replace({ json, ...header }: Write): Promise<void> {
    const path = this.#pathOf(header.key);
    const unfinished = `${path}.new`;
    const file = await open(unfinished, "w", 0o600);
    try {
      try {
        await file.writeFile(`${stringifyJson(header)}\n${json.text}\n`);
        await file.sync();
      } finally {
        await file.close();
      }
      await rename(unfinished, path);
    } catch (error) {
      await rm(unfinished, { force: true });
      throw error;
    }
  }

  remove(key: string): Promise<void> {
    return rm(this.#pathOf(key), { force: true });
  }

  sync(): Promise<void> {
    return syncFolder(this.folder);
  }
}
