import { setTimeout as sleep } from "node:timers/promises";
import { parseJson } from "../json.ts";
import { Adapter, type Write } from "./adapter.ts";
import { StoreError } from "./error.ts";
import type { KeySeq, PutOutcome, Seq } from "./store.ts";

/** Keeps every version of each key until the process ends, and fails on request. */
export class MemoryStore extends Adapter {
  readonly kind = "memory";
  readonly #histories = new Map<string, Write[]>();
  readonly #failingKeys = new Set<string>();
  #failures = 0;
  #latencyMs = 0;

  /** The next `count` calls fail with Io, and change nothing. */
  failNext(count: number): void {
    this.#failures = count;
  }

  setLatency(milliseconds: number): void {
    this.#latencyMs = milliseconds;
  }

  /** Puts of this key fail with Io, until the function returned is called. */
  refuse(key: string): () => void {
    this.#failingKeys.add(key);
    return () => void this.#failingKeys.delete(key);
  }

  async #begin(signal: AbortSignal): Promise<void> {
    const fails = this.#failures > 0;
    if (fails) this.#failures--;
    if (this.#latencyMs > 0) await sleep(this.#latencyMs, undefined, { signal });
    if (fails) throw new StoreError("Io", "The memory store failed, as failNext asked.");
  }

  protected async write(write: Write, signal: AbortSignal): Promise<PutOutcome> {
    await this.#begin(signal);
    if (this.#failingKeys.has(write.key)) throw new StoreError("Io", "The memory store failed, as refuse asked.");
    const history = this.#histories.get(write.key) ?? [];
    const latest = history.at(-1);
    if (latest && write.seq <= latest.seq) {
      return latest.json.bytes.equals(write.json.bytes) ? { ok: true } : { ok: false, latest: latest.seq };
    }
    history.push(write);
    this.#histories.set(write.key, history);
    return { ok: true };
  }

  protected async read(key: string, seq: Seq | undefined, signal: AbortSignal): Promise<unknown> {
    await this.#begin(signal);
    const version = this.#histories.get(key)?.findLast((version) => seq === undefined || version.seq === seq);
    return version && parseJson(version.json.text);
  }

  protected async scan(_prefix: string, signal: AbortSignal): Promise<KeySeq[]> {
    await this.#begin(signal);
    const latest = [...this.#histories.values()].flatMap((history) => history.slice(-1));
    return latest.filter(({ tombstone }) => !tombstone).map(({ key, seq }) => ({ key, seq }));
  }

  protected async remove(key: string, signal: AbortSignal): Promise<void> {
    await this.#begin(signal);
    this.#histories.delete(key);
  }
}
