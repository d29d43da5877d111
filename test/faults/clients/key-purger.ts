import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Purging } from "../history.ts";
import { type Client, keysUnder, put } from "./client.ts";

/** Fills a scope and its neighbour, whose name begins the same, and mostly purges the first. */
export class KeyPurger implements Client {
  readonly purgings: Purging[] = [];

  constructor(private readonly caller: Caller) {}

  async act(): Promise<void> {
    const { caller } = this;
    const scope = `purgeable/s${this.purgings.length}-`;
    const purging: Purging = { targets: [], neighbours: [], purge: "none", seenAfter: [] };
    let settled = true;
    for (const [key, list] of [
      [`${scope}/run/1`, purging.targets],
      [`${scope}/cred/1`, purging.targets],
      [`${scope}0/run/1`, purging.neighbours],
    ]) {
      for (const seq of [1, 2]) {
        const { outcome } = await caller.write("state.put", put(key, seq));
        if (outcome === "ok" && !list.includes(key)) list.push(key);
        settled &&= outcome !== "unknown";
      }
    }
    // A put of unknown fate could lawfully land after the purge.
    if (settled && !caller.random.oneIn(4)) {
      purging.purge = (await caller.post("state.purge", { prefix: scope })) ? "ok" : "unknown";
      const listed = await caller.post("state.list", { prefix: `${scope}/` });
      purging.seenAfter = listed?.json.keys.map(({ key }) => key) ?? [];
      for (const key of purging.targets) {
        const history = await caller.post("state.history", { key });
        const version = await caller.post("state.get", { key, seq: 1 });
        if (history?.json.versions.length > 0 || version?.status === 200) purging.seenAfter.push(key);
      }
    }
    this.purgings.push(purging);
    await sleep(50);
  }

  async read(http: Http) {
    return { purgeableKeys: (await keysUnder(http, "purgeable/")).map(({ key }) => key) };
  }
}
