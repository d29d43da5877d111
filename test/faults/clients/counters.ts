import { setTimeout as sleep } from "node:timers/promises";
import { Statekeel } from "@statekeel/client";
import { type Http, range } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Increment } from "../history.ts";
import type { Client } from "./client.ts";

const RIVALS = 3;

/** Has the real client, with its own retries, add to one counter from several places at once. */
export class Counters implements Client {
  readonly increments: Increment[] = [];
  readonly #keels: Statekeel[];
  #rounds = 0;

  constructor(private readonly caller: Caller) {
    this.#keels = caller.network.urls.map((url) => new Statekeel({ url, token: caller.secret, timeoutMs: 5000 }));
  }

  async act(): Promise<void> {
    // An increment of unknown fate could hide a doubled one, so each counter has only a few.
    const counter = `counter/${Math.floor(this.#rounds++ / 3)}/run/1`;
    await Promise.all(range(RIVALS).map(() => this.#increment(counter)));
    await sleep(20);
  }

  async #increment(counter: string): Promise<void> {
    try {
      const keel = this.caller.random.pick(this.#keels);
      const { state } = await keel.update<number>(counter, (envelope) => ({ state: (envelope?.state ?? 0) + 1 }));
      this.increments.push({ counter, reached: state.state });
    } catch (error) {
      if (!error.retryable) this.caller.network.surprises.push(`update: ${error.message}`);
      this.increments.push({ counter });
    }
  }

  async read(http: Http) {
    const { keys } = await http.ok("state.list", { prefix: "counter/", envelopes: true });
    return Object.fromEntries(keys.map(({ key, state }) => [key, [String(state.state)]]));
  }

  close(): Promise<unknown> {
    return Promise.all(this.#keels.map((keel) => keel.close()));
  }
}
