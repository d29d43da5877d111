import { randomBytes } from "node:crypto";
import type { User } from "./measure.ts";
import { envelope } from "./prose.ts";
import { succeeded, Wire } from "./wire.ts";

const KEYS_PER_AGENT = 16;

/** An agent that checkpoints its own few keys in turn, each put with the next seq. */
export class Agent {
  readonly #scope = `bench/${randomBytes(6).toString("hex")}`;
  readonly #acknowledged = new Map<string, string>();
  readonly #wire: Wire;
  #puts = 0;
  #gets = 0;

  constructor(
    port: number,
    private readonly bytes: number,
    reconnect = false,
  ) {
    this.#wire = new Wire(port, reconnect);
  }

  async put(): Promise<void> {
    const seq = ++this.#puts;
    const key = `${this.#scope}/run/${seq % KEYS_PER_AGENT}`;
    const state = envelope(seq, this.bytes);
    await succeeded(this.#wire.post("/v1/state.put", `{"key":"${key}","seq":${seq},"state":${state}}`));
    this.#acknowledged.set(key, state);
  }

  get(key = `${this.#scope}/run/${this.#gets++ % KEYS_PER_AGENT}`): Promise<Buffer> {
    return succeeded(this.#wire.post("/v1/state.get", `{"key":"${key}"}`));
  }

  async fill(): Promise<this> {
    while (this.#puts < KEYS_PER_AGENT) await this.put();
    return this;
  }

  as(step: (agent: this) => Promise<unknown>): User {
    return {
      step: () => step(this),
      verify: async () => {
        for (const [key, state] of this.#acknowledged) {
          if (String(await this.get(key)) !== state) throw new Error(`${key} did not read back as it was put`);
        }
      },
      close: () => this.#wire.close(),
    };
  }
}

export function many<T>(count: number, make: () => T | Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, make));
}
