import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { Statekeel } from "@statekeel/client";
import type { User } from "../measure.ts";
import type { StateTables } from "../peers/state-tables.ts";
import { prose } from "../prose.ts";

/** Applications that call a library themselves. Each starts from an object, which it or the library must serialize. */

const KEYS_PER_CALLER = 16;

class Caller {
  readonly #scope = `bench/${randomBytes(6).toString("hex")}`;
  readonly latest = new Map<string, object>();
  #seq = 0;

  next() {
    const seq = ++this.#seq;
    const key = `${this.#scope}/run/${seq % KEYS_PER_CALLER}`;
    const state = {
      id: "demo",
      instance: "a1",
      kind: "run",
      seq,
      state: { step: seq, notes: prose(924) },
      ts: 1787000000000,
    };
    this.latest.set(key, state);
    return { key, seq, state };
  }

  async verify(get: (key: string) => Promise<unknown>): Promise<void> {
    await Promise.all(Array.from(this.latest, async ([key, state]) => assert.deepEqual(await get(key), state)));
  }
}

export function clientCaller(keel: Statekeel): User {
  const caller = new Caller();
  return {
    step: async () => assert((await keel.state.put(caller.next())).ok),
    verify: () => caller.verify(async (key) => (await keel.state.get({ key })).state),
  };
}

/** `count` callers whose puts go in one statement. */
export function driverCallers(tables: StateTables, count: number): User {
  const callers = Array.from({ length: count }, () => new Caller());
  const puts = () =>
    callers
      .map((caller) => caller.next())
      .map(({ key, seq, state }) => ({ key, seq, envelope: JSON.stringify(state) }));
  return {
    weight: count,
    step: async () =>
      assert(count === 1 ? await tables.put(puts()[0]) : (await tables.putAll(puts())).every(Boolean)),
    async verify() {
      for (const caller of callers) await caller.verify(async (key) => JSON.parse(await tables.get(key)));
    },
  };
}
