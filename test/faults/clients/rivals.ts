import { setTimeout as sleep } from "node:timers/promises";
import type { Http } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Race } from "../history.ts";
import { type Client, keysUnder, put } from "./client.ts";

const RIVALS = ["ann", "bob", "cy"];

type Request = [name: string, body: object];

interface Contest {
  /** The write that makes what the rivals race for. */
  opening(scope: string): Request;
  entry(scope: string, if_revision: string, receipt: string): Request;
  /** Whether nothing in the entry is conditional, so that equal entries are one write. */
  shared?: true;
}

const prize = (scope: string) => `${scope}/run/prize`;
const openKey = (scope: string): Request => ["state.put", put(prize(scope), 1)];
const commit = (first: object, receipt: string): Request => [
  "state.commit",
  { ops: [first, { op: "put", ...put(receipt, 1) }] },
];

const CONTESTS: Record<string, Contest> = {
  claim: {
    opening: openKey,
    entry: (scope, if_revision, receipt) => commit({ op: "delete", key: prize(scope), if_revision }, receipt),
  },
  buy: { opening: openKey, entry: (scope, _, receipt) => commit({ op: "put", ...put(prize(scope), 2) }, receipt) },
  put: { opening: openKey, entry: (scope, if_revision) => ["state.put", { ...put(prize(scope), 2), if_revision }] },
  create: { opening: openKey, entry: (scope) => ["state.put", { ...put(`${scope}/run/new`, 1), if_revision: "" }] },
  delete: { opening: openKey, entry: (scope, if_revision) => ["state.delete", { key: prize(scope), if_revision }] },
  revoke: {
    opening: (scope) => ["state.put", put(`${scope}/cred/1`, 1)],
    entry: (scope, if_revision) => ["state.delete", { key: `${scope}/cred/1`, if_revision }],
  },
  task: {
    opening: (task_id) => ["tasks.put", { task: { task_id, state: "submitted" } }],
    entry: (task_id, if_revision) => ["tasks.put", { task: { task_id, state: "working" }, if_revision }],
  },
  agree: { opening: openKey, entry: (scope) => ["state.put", put(prize(scope), 2)], shared: true },
};

/** Has rivals send equal writes, or commits that begin with one, at the same moment. */
export class Rivals implements Client {
  readonly races: Race[] = [];
  #rounds = 0;

  constructor(private readonly caller: Caller) {}

  async act(): Promise<void> {
    const kinds = Object.keys(CONTESTS);
    const kind = kinds[this.#rounds % kinds.length];
    const { opening, entry, shared } = CONTESTS[kind];
    const scope = `race/${kind}-${this.#rounds++}`;
    const opened = await this.caller.write(...opening(scope));
    if (opened.outcome !== "ok") return;
    const enter = async (rival: string) => {
      const receipt = `${scope}/run/${rival}`;
      const [name, body] = entry(scope, opened.answer.revision, receipt);
      const { outcome } = await this.caller.write(name, body);
      return { rival, outcome, receipt: name === "state.commit" ? `${receipt}@1` : undefined };
    };
    this.races.push({ scope, shared, prize: `${prize(scope)}@1`, entries: await Promise.all(RIVALS.map(enter)) });
    await sleep(20);
  }

  async read(http: Http) {
    return { raced: (await keysUnder(http, "race/")).map(({ key, seq }) => `${key}@${seq}`) };
  }
}
