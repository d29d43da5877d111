import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Purging } from "../history.ts";
import { AHEAD, ANCIENT, type Client, PURGE } from "./client.ts";

const principal = "purgeable";
const nameOf = ({ seq }) => `call ${seq} of ${principal}`;

/** Appends old and recent calls to one chain in turn, and purges the old ones. */
export class CallPurger implements Client {
  readonly purgings: Purging[] = [];
  #seq = 0;

  constructor(private readonly caller: Caller) {}

  async act(): Promise<void> {
    const { caller } = this;
    const [recent, old] = [AHEAD, ANCIENT].map((ts) => ({ principal, seq: ++this.#seq, ts }));
    const neighbours = (await caller.stores("calls.append", { call: recent })) ? [nameOf(recent)] : [];
    const purged =
      (await caller.stores("calls.append", { call: old })) && (await caller.post("calls.purge", PURGE));
    // A gateway that never heard its answer sends the call again.
    if (purged) await caller.post("calls.append", { call: old });
    const listed = await caller.post("calls.list", { principal, from_seq: old.seq });
    const seenAfter = listed?.json.calls.map(nameOf) ?? [];
    this.purgings.push({ targets: [nameOf(old)], neighbours, purge: purged ? "ok" : "unknown", seenAfter });
    await sleep(100);
  }

  /** Leaves retention nothing to take while the store is being read. */
  async settle(http: Http): Promise<void> {
    await http.ok("calls.purge", PURGE);
  }

  async read(http: Http) {
    return { purgeableCalls: (await http.ok("calls.list", { principal })).calls.map(nameOf) };
  }
}
