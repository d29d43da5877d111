import assert from "node:assert/strict";
import { Statekeel } from "@statekeel/client";
import type { Contents } from "./history.ts";
import type { Random } from "./random.ts";
import { itemsOf } from "./workload.ts";

const LAST = "the-end";

/** Watches keys and calls from the start, and every second or so takes its cursor to another API. */
export class FeedFollower {
  readonly #fed: Contents = {};
  readonly #clients: Statekeel[];
  readonly #following: Promise<unknown>;
  /** The cursors at which to stop, once they are known. */
  readonly #ends: Record<string, string> = {};
  #stopped = false;

  constructor(urls: string[], random: Random) {
    this.#clients = urls.map((url) => new Statekeel({ url }));
    this.#following = Promise.all([
      this.#follow({ stream: "state", prefix: "k/" }, random),
      this.#follow({ stream: "calls" }, random),
    ]);
    this.#following.catch(() => {});
  }

  async #follow(filter, random: Random): Promise<void> {
    const offsets = (cursor: string) =>
      cursor
        .split(".")[2]
        .split("-")
        .map((digits) => Number.parseInt(digits, 36));
    let cursor: string | undefined;
    const isDone = (end = this.#ends[filter.stream]) =>
      cursor && end && offsets(end).every((offset, at) => offsets(cursor)[at] >= offset);
    while (!this.#stopped && !isDone()) {
      // Near the end it stays for a heartbeat, which moves the cursor past what it does not want.
      const signal = AbortSignal.timeout(this.#ends[filter.stream] ? 6000 : random.between(100, 2000));
      const onCursor = (next) => {
        cursor = next;
        if (isDone()) throw LAST;
      };
      try {
        for await (const change of random
          .pick(this.#clients)
          .watch({ ...filter, from: "start", cursor }, { signal, onCursor })) {
          cursor = change.cursor;
          const [subject, item] =
            change.type === "call"
              ? [change.principal, itemsOf([change.call])[0]]
              : [change.key, change.state?.state];
          if (item) this.#fed[subject] = [...(this.#fed[subject] ?? []), item];
        }
      } catch (error) {
        if (error !== LAST && !signal.aborted && !error.passing) throw error;
      }
    }
  }

  /** Reads on to where the feed ends now, and returns all that it was told. */
  async finish(): Promise<Contents> {
    for (const stream of ["state", "calls"]) {
      const onCursor = (cursor) => {
        this.#ends[stream] = cursor;
        throw LAST;
      };
      await this.#clients[0]
        .watch({ stream }, { onCursor })
        .next()
        .catch((error) => assert.equal(error, LAST));
    }
    await this.#following;
    return this.#fed;
  }

  stop(): void {
    this.#stopped = true;
    for (const client of this.#clients) void client.close();
  }
}
