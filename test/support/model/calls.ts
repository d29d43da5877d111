import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { CALL } from "../chains.ts";
import { Chain } from "./chain.ts";
import { ageOf, type Journal } from "./journal.ts";
import { PRINCIPALS } from "./names.ts";

/** The rules for tool calls, in the manner of `Keys`. */
export class Calls {
  readonly chains = new Map(PRINCIPALS.map((name) => [name, new Chain()]));
  /** The call that first had each principal's `request_id`. */
  readonly #firsts = new Map();

  constructor(private readonly journal: Journal) {}

  append({ call }, answer): void {
    const { principal, seq } = call;
    const old = this.chains.get(principal);
    if (old.isWhollyPurged && seq === 1 && call.prev_hash === "") {
      this.journal.met.add("a chain that began again");
      this.chains.set(principal, new Chain(old.restarts + 1));
    }
    const chain = this.chains.get(principal);
    const stored = chain.records.get(seq);
    if (chain.purged.has(seq)) expect(answer).toMatchObject({ code: "purged" });
    else if (stored && !isDeepStrictEqual(stored, call)) expect(answer).toMatchObject({ code: "fork" });
    else expect(answer).toEqual({ ok: true });
    if (!stored) this.#add(call);
  }

  record({ call }, answer): void {
    const first = this.#firstWith(call);
    if (first) {
      expect(answer).toEqual(first);
      return;
    }
    const chain = this.chains.get(call.principal);
    if (chain.isWhollyPurged) this.journal.met.add("a record after a wholly purged chain");
    if (call.ts === undefined) {
      expect(answer.ts).toBeGreaterThan(this.journal.sentAt / 1000 - 2);
      expect(answer.ts).toBeLessThan(Date.now() / 1000 + 1);
    }
    const expected = chain.next({ ...CALL, ...call, ts: call.ts ?? answer.ts });
    expect(answer).toEqual(expected);
    this.#add(expected);
  }

  purge({ before }, answer): void {
    const due = this.journal.live.filter(
      (write) => write.stream === "calls" && ageOf(write.change.call.ts, write) < before,
    );
    expect(answer).toEqual({ purged: due.length });
    for (const write of due) {
      const { name, change } = write;
      const { seq } = change.call;
      this.journal.purge([write], { stream: "calls", name, owner: name, type: "calls", seq, counted: true });
      this.chains.get(name).purged.add(seq);
    }
  }

  #firstWith({ principal, request_id }) {
    const write = request_id && this.#firsts.get(`${principal} ${request_id}`);
    return write && !write.purged ? write.change.call : undefined;
  }

  #add(call): void {
    const { principal, request_id } = call;
    const change = { type: "call", principal, call };
    const write = this.journal.add({ stream: "calls", name: principal, owner: principal, change });
    if (!this.#firstWith(call)) this.#firsts.set(`${principal} ${request_id}`, write);
    this.chains.get(principal).put(call);
  }
}
