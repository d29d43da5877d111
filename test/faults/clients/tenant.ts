import { setTimeout as sleep } from "node:timers/promises";
import { type Http, inParallel } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import { NEIGHBOUR, type Scope, TENANT } from "../tokens.ts";
import { AHEAD, ANCIENT, type Client, keysUnder, PURGE, put } from "./client.ts";

const taskIdsOf = ({ principal }: Scope, round: number) =>
  ["done", "open", "orphan"].map((kind) => `${principal}-${kind}-${round}`);

/** A scoped token fills its scope, and the operator its neighbour's. The operator then purges some of both. */
export class Tenant implements Client {
  /** Every key, task id and principal of the tenant's that was ever sent. */
  readonly names = [TENANT.principal];
  #rounds = 0;

  constructor(
    private readonly tenant: Caller,
    private readonly operator: Caller,
  ) {}

  async act(): Promise<void> {
    const round = this.#rounds++;
    const [keys] = await Promise.all([
      this.#fill(this.tenant, TENANT, round),
      this.#fill(this.operator, NEIGHBOUR, round),
    ]);
    this.names.push(...keys, ...taskIdsOf(TENANT, round));
    // The watchers get a moment to take their copies.
    await sleep(200);
    for (const { prefix } of [TENANT, NEIGHBOUR]) {
      await this.operator.post("state.purge", { prefix: `${prefix}/run/${round}` });
      await this.operator.write("state.delete", { key: `${prefix}/cred/${round}` });
    }
    await this.tenant.write("state.delete", { key: `${TENANT.prefix}/note/${round - 1}` });
  }

  /** Its old tasks, events and calls are left for the purgers and for retention. Gives the keys. */
  async #fill(caller: Caller, scope: Scope, round: number): Promise<string[]> {
    const { prefix, principal } = scope;
    const keys = [
      `run/${round}/a`,
      `run/${round}0/a`,
      `cred/${round}`,
      `cred/kept`,
      `note/${round}`,
      "note/kept",
    ].map((name) => `${prefix}/${name}`);
    const [done, open, orphan] = taskIdsOf(scope, round);
    await caller.write("state.commit", { ops: keys.map((key) => ({ op: "put", ...put(key, round + 1) })) });
    for (const task_id of [done, open, orphan])
      await caller.write("events.append", { event: { task_id, principal, seq: 1, ts: ANCIENT } });
    for (const [task_id, state] of [
      [done, "completed"],
      [open, "working"],
    ])
      await caller.write("tasks.put", { task: { task_id, principal, state, updated_at: ANCIENT } });
    for (const [at, ts] of [AHEAD, ANCIENT].entries())
      await caller.write("calls.append", { call: { principal, seq: 2 * round + at + 1, ts } });
    return keys;
  }

  /** Leaves retention nothing to take while the store is being read. */
  async settle(http: Http): Promise<void> {
    await http.ok("tasks.purge", PURGE);
    await http.ok("calls.purge", PURGE);
  }

  async read(http: Http) {
    const { prefix, principal } = TENANT;
    const copies = [
      ...(await keysUnder(http, `${prefix}/`)).map(({ key, seq }) => `key ${key} ${seq}`),
      ...(await http.ok("tasks.list", { principal })).tasks.map(({ task_id }) => `task ${task_id}`),
      ...(await http.ok("calls.list", { principal })).calls.map(({ seq }) => `calls ${principal} ${seq}`),
    ];
    const readEvents = async (task_id: string) => {
      for (const { seq } of (await http.ok("events.list", { task_id })).events)
        copies.push(`events ${task_id} ${seq}`);
    };
    await inParallel(
      this.names.filter((name) => name.startsWith(`${principal}-`)),
      readEvents,
      8,
    );
    return { tenant: copies.sort() };
  }
}
