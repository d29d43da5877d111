import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Adapter, type AdapterOptions, type Write } from "../adapter.ts";
import { asStoreError } from "../error.ts";
import { Section } from "../section.ts";
import type { KeySeq, PutOutcome } from "../store.ts";
import { lock, type Unlock } from "./lock.ts";
import { type Header, makeFolder, Records } from "./records.ts";

/** Bounds the files open at once. Calls on one key share a queue, and so keep their order. */
const QUEUES = 16;

function queueOf(key: string): number {
  return Buffer.from(key).reduce((sum, byte) => sum + byte, 0) % QUEUES;
}

class FileStore extends Adapter {
  readonly kind = "file";
  readonly #queues: Promise<unknown>[] = Array(QUEUES).fill(Promise.resolve());

  constructor(
    options: AdapterOptions,
    private readonly records: Records,
    private readonly headers: Map<string, Header>,
    private readonly unlock: Unlock,
  ) {
    super(options);
  }

  #serialized<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const queue = queueOf(key);
    const result = (this.#queues[queue] as Promise<unknown>).then(() => signal.throwIfAborted()).then(work);
    this.#queues[queue] = Promise.allSettled([result]).then(() => {});
    return result;
  }

  protected write(write: Write, signal: AbortSignal): Promise<PutOutcome> {
    const { json, ...header } = write;
    return this.#serialized(write.key, signal, async () => {
      const latest = this.headers.get(write.key)?.seq ?? 0;
      if (write.seq > latest) {
        await this.records.replace(write);
        this.headers.set(write.key, header);
      } else if (write.seq < latest || (await this.records.text(write.key)) !== json.text) {
        return { ok: false, latest };
      }
      await this.records.sync();
      return { ok: true };
    });
  }

  protected read(key: string, _seq: unknown, signal: AbortSignal): Promise<unknown> {
    return this.#serialized(key, signal, async () => this.headers.get(key) && this.records.value(key));
  }

  protected async scan(): Promise<KeySeq[]> {
    return [...this.headers.values()].filter(({ tombstone }) => !tombstone).map(({ key, seq }) => ({ key, seq }));
  }

  protected remove(key: string, signal: AbortSignal): Promise<void> {
    return this.#serialized(key, signal, async () => {
      await this.records.remove(key);
      this.headers.delete(key);
      await this.records.sync();
    });
  }

  protected override async release(): Promise<void> {
    // A write that timed out may still be running, and needs the lock.
    await Promise.all(this.#queues);
    await this.unlock();
  }
}

function defaultRoot(): string {
  const { AGENTD_STATE_DIR, XDG_STATE_HOME } = process.env;
  return AGENTD_STATE_DIR || join(XDG_STATE_HOME || join(homedir(), ".local", "state"), "agentd", "state");
}

export async function openFile(settings: unknown, options: AdapterOptions): Promise<Adapter> {
  const section = new Section("store.file", settings ?? {}, ["path", "min_free"]);
  const root = resolve(section.has("path") ? section.required("path") : defaultRoot());
  let unlock: Unlock | undefined;
  try {
    await makeFolder(root);
    unlock = await lock(root);
    const records = new Records(join(root, "records"));
    const headers = new Map((await records.recover()).map((header) => [header.key, header]));
    return new FileStore(options, records, headers, unlock);
  } catch (error) {
    await unlock?.();
    throw asStoreError(error, `store.file: opening ${root}`);
  }
}
