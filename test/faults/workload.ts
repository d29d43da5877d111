import { type Http, range } from "../support/http.ts";
import { Caller, type Network } from "./caller.ts";
import { Ageing } from "./clients/ageing.ts";
import { CallPurger } from "./clients/call-purger.ts";
import type { Client } from "./clients/client.ts";
import { Counters } from "./clients/counters.ts";
import { KeyPurger } from "./clients/key-purger.ts";
import { Lists, Patcher } from "./clients/patcher.ts";
import { RecordClient, Records } from "./clients/records.ts";
import { Rivals } from "./clients/rivals.ts";
import { TaskPurger } from "./clients/task-purger.ts";
import { Tenant } from "./clients/tenant.ts";
import { Trespasser } from "./clients/trespasser.ts";
import type { Contents } from "./history.ts";
import { seeded } from "./random.ts";
import type { Secrets } from "./tokens.ts";

const RECORD_CLIENTS = 32;
const PATCHERS = 3;

/** Starts clients of every kind at once, and gathers all that they ask and are told. */
export function startWorkload(network: Network, secrets: Secrets, seed: number) {
  let callers = 0;
  const caller = (secret = secrets.operator) => new Caller(network, seeded(seed * 100 + callers++), secret);
  const records = new Records();
  const purgers = [new KeyPurger(caller()), new TaskPurger(caller()), new CallPurger(caller())];
  const [rivals, counters, ageing] = [new Rivals(caller()), new Counters(caller()), new Ageing(caller())];
  const tenant = new Tenant(caller(secrets.tenant), caller());
  const trespasser = new Trespasser(caller(secrets.tenant), caller());
  const lists = new Lists();
  const clients: Client[] = [
    ...range(RECORD_CLIENTS).map(() => new RecordClient(caller(), records)),
    ...purgers,
    rivals,
    ageing,
    tenant,
    trespasser,
    // The real client always sends ids.
    ...(network.requestIds ? [counters] : []),
    ...range(network.patches ? PATCHERS : 0).map(() => new Patcher(caller(), lists)),
  ];

  let running = true;
  const acting = Promise.all(
    clients.map(async (client) => {
      while (running) await client.act();
    }),
  );
  acting.catch(() => {});

  return {
    operations: records.operations,
    notes: () => ({
      operations: records.operations,
      repeats: [...records.repeats, ...lists.repeats],
      patchings: lists.patchings,
      purgings: purgers.flatMap(({ purgings }) => purgings),
      races: rivals.races,
      increments: counters.increments,
      aged: ageing.aged,
      tenantNames: tenant.names,
      trespasses: trespasser.trespasses,
    }),
    /** Lets every client finish its round. */
    async stop(): Promise<void> {
      running = false;
      await acting;
    },
    async settle(http: Http): Promise<void> {
      await Promise.all(clients.map((client) => client.settle?.(http)));
    },
    async read(http: Http): Promise<Contents> {
      return Object.assign({}, ...(await Promise.all([...clients, lists].map((client) => client.read?.(http)))));
    },
    async close(): Promise<void> {
      running = false;
      await Promise.all([network.agent.destroy(), counters.close()]);
    },
  };
}

export type Workload = ReturnType<typeof startWorkload>;
