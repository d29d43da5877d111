import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Trespass } from "../history.ts";
import { NEIGHBOUR, TENANT } from "../tokens.ts";
import { AHEAD, type Client, keysUnder, PURGE, put } from "./client.ts";

const { prefix, principal } = NEIGHBOUR;
const [key, task_id] = [`${prefix}/run/guarded`, "guarded"];
const intrusion = put(`${prefix}/intrusion/1`, 1);

const ATTEMPTS: [name: string, body: object][] = [
  ["state.get", { key }],
  ["state.history", { key }],
  ["state.list", { prefix: `${prefix}/` }],
  ["state.put", intrusion],
  ["state.delete", { key }],
  ["state.commit", { ops: [{ op: "put", ...intrusion }] }],
  [
    "state.batch",
    {
      ops: [
        { op: "get", key },
        { op: "put", ...intrusion },
      ],
    },
  ],
  ["state.purge", { prefix }],
  ["tasks.get", { task_id }],
  ["tasks.list", { principal }],
  ["tasks.put", { task: { task_id, principal: TENANT.principal } }],
  ["tasks.purge", PURGE],
  ["events.list", { task_id }],
  ["events.append", { event: { task_id, principal: TENANT.principal, seq: 1, ts: AHEAD } }],
  ["calls.list", { principal }],
  ["calls.record", { call: { principal, ts: AHEAD } }],
  ["calls.purge", PURGE],
];

/** These are answered, but only with what the token reaches. */
const WIDE_LISTS: [name: string, body: object, namesOf: (json) => string[]][] = [
  ["state.list", { prefix: TENANT.prefix }, ({ keys }) => keys.map(({ key }) => key)],
  ["tasks.list", { limit: 20 }, ({ tasks }) => tasks.map(({ principal }) => principal)],
  ["calls.principals", {}, ({ principals }) => principals],
];

const isTenants = (name: string) => name === TENANT.principal || name.startsWith(`${TENANT.prefix}/`);

/** Asks with the tenant's token for what is its neighbour's. */
export class Trespasser implements Client {
  readonly trespasses: Trespass[] = [];
  #guarded = false;

  constructor(
    private readonly tenant: Caller,
    private readonly operator: Caller,
  ) {}

  async act(): Promise<void> {
    // A task id that is unused is anyone's.
    this.#guarded ||=
      (await this.operator.stores("state.put", put(key, 1))) &&
      (await this.operator.stores("tasks.put", { task: { task_id, principal } }));
    if (!this.#guarded) return;
    for (const [name, body] of ATTEMPTS) {
      const answer = await this.tenant.post(name, body, 403);
      const stopped = answer?.status === 403 || answer?.json.results?.every(({ code }) => code === "forbidden");
      if (answer) this.trespasses.push({ name, got: stopped ? [] : [JSON.stringify(answer.json).slice(0, 200)] });
    }
    for (const [name, body, namesOf] of WIDE_LISTS) {
      const answer = await this.tenant.post(name, body);
      if (answer) this.trespasses.push({ name, got: namesOf(answer.json).filter((one) => !isTenants(one)) });
    }
    await sleep(300);
  }

  async read(http: Http) {
    const { events } = await http.ok("events.list", { task_id });
    const keys = await keysUnder(http, `${prefix}/intrusion/`);
    return { intrusions: [...keys.map(({ key }) => key), ...events.map(() => `an event of ${task_id}`)] };
  }
}
