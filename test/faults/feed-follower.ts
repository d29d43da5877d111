import assert from "node:assert/strict";
import { type Change, Statekeel, type WatchInput } from "@statekeel/client";
import type { Random } from "./random.ts";

const LAST = "the-end";

const offsetsIn = (cursor: string) =>
  cursor
    .split(".")[2]
    .split("-")
    .map((digits) => Number.parseInt(digits, 36));

/** Watches one stream from the start, and every second or so takes its cursor to another API. */
export class FeedFollower {
  readonly #clients: Statekeel[];
  readonly #following: Promise<void>;
  /** The cursor at which to stop, once it is known. */
  #end: string | undefined;
  #stopped = false;
  /** Why the store would not let it go on, if so. That is for the checkers, who would never run if this threw. */
  failure: string | undefined;

  constructor(
    urls: string[],
    token: string,
    private readonly filter: WatchInput,
    random: Random,
    hear: (change: Change) => void,
  ) {
    this.#clients = urls.map((url) => new Statekeel({ url, token }));
    this.#following = this.#follow(random, hear).catch((error) => {
      this.failure = `a watcher of ${filter.stream} was turned away: ${error.message}`;
    });
  }

  async #follow(random: Random, hear: (change: Change) => void): Promise<void> {
    let cursor: string | undefined;
    const isDone = () =>
      cursor && this.#end && offsetsIn(this.#end).every((offset, at) => offsetsIn(cursor)[at] >= offset);
    const onCursor = (next: string) => {
      cursor = next;
      if (isDone()) throw LAST;
    };
    while (!this.#stopped && !isDone()) {
      // Near the end it stays for a heartbeat, which moves the cursor past what it does not want.
      const signal = AbortSignal.timeout(this.#end ? 6000 : random.between(100, 2000));
      try {
        const changes = random
          .pick(this.#clients)
          .watch({ ...this.filter, from: "start", cursor }, { signal, onCursor });
        for await (const change of changes) {
          hear(change);
          onCursor(change.cursor);
        }
      } catch (error) {
        if (error !== LAST && !signal.aborted && !error.retryable) throw error;
      }
    }
  }

  /** Reads on to where the feed ends now. */
  async finish(): Promise<void> {
    const onCursor = (cursor: string) => {
      this.#end = cursor;
      throw LAST;
    };
    await this.#clients[0]
      .watch({ stream: this.filter.stream }, { onCursor })
      .next()
      .catch((error) => assert.equal(error, LAST));
    await this.#following;
  }

  stop(): void {
    this.#stopped = true;
    for (const client of this.#clients) void client.close();
  }
}
