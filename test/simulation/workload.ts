import { CallPurger } from "../faults/clients/call-purger.ts";
import { AHEAD, put } from "../faults/clients/client.ts";
import { KeyPurger } from "../faults/clients/key-purger.ts";
import { Lists, Patcher } from "../faults/clients/patcher.ts";
import { RecordClient, Records } from "../faults/clients/records.ts";
import { Rivals } from "../faults/clients/rivals.ts";
import { TaskPurger } from "../faults/clients/task-purger.ts";
import { performance } from "./ambient.ts";
import { SimulatedCaller } from "./caller.ts";
import type { Cluster } from "./cluster.ts";

const RECORD_CLIENTS = 4;
const PATCHERS = 2;
const ROUNDS = 8;

/** A record client draws one of four names with `between(1, 4)`. A schedule is short, so its clients share fewer. */
const withNames = (random, names: number) => ({
  ...random,
  between: (min: number, max: number) => random.between(min, min === 1 && max === 4 ? names : max),
});

/** A few rounds of the fault tests' own clients. */
export class Workload {
  readonly #records = new Records();
  readonly #recordClients: RecordClient[];
  readonly #lists = new Lists();
  readonly #patchers: Patcher[];
  readonly #rivals: Rivals;
  readonly #purger;
  readonly #reader: SimulatedCaller;

  constructor(private readonly cluster: Cluster) {
    const { random } = cluster.world;
    const callerFor = (name: string) => new SimulatedCaller(name, cluster);
    const narrow = withNames(random, random.between(1, 2));
    this.#recordClients = Array.from(
      { length: RECORD_CLIENTS },
      (_, index) =>
        new RecordClient(Object.assign(callerFor(`client ${index}`), { random: narrow }), this.#records),
    );
    this.#patchers = Array.from(
      { length: PATCHERS },
      (_, index) => new Patcher(callerFor(`patcher ${index}`), this.#lists),
    );
    this.#rivals = new Rivals(callerFor("rivals"));
    this.#purger = new (random.pick([KeyPurger, TaskPurger, CallPurger]))(callerFor("purger"));
    this.#reader = callerFor("reader");
  }

  /** A record client rests for up to `restMs` before each round. */
  async run(restMs: number): Promise<void> {
    const { random, scheduler } = this.cluster.world;
    const act = async (client, rounds: number, ms: number) => {
      for (let round = 0; round < rounds; round++) {
        await scheduler.sleep(random.oneIn(2) ? 0 : random.between(0, ms));
        await client.act();
      }
    };
    await Promise.all([
      ...[...this.#recordClients, ...this.#patchers].map((client) => act(client, ROUNDS, restMs)),
      // Their contests come in a fixed order, of which the first two are commits.
      act(this.#rivals, random.oneIn(8) ? 7 : random.between(0, 2), restMs),
      act(this.#purger, 1, 100),
    ]);
  }

  /** Throws unless each stream takes a write. */
  async write(): Promise<void> {
    await Promise.all([
      this.#reader.ok("state.put", put("last/write", 1)),
      this.#reader.ok("tasks.put", { task: { task_id: "last" } }),
      this.#reader.ok("calls.record", { call: { principal: "last", ts: AHEAD } }),
    ]);
  }

  /** Reads what the clients left, and returns that with all that they asked and were told. */
  async finish() {
    const { operations } = this.#records;
    const repeats = [...this.#records.repeats, ...this.#lists.repeats];
    const subjectsOf = (write: string) =>
      new Set(operations.flatMap((op) => (op.kind === write ? op.subject : [])));
    const read = async (subject: string, kind: string, name: string, body: object, field: string) => {
      const start = performance.now();
      const result = (await this.#reader.ok(name, body, 404))[field] ?? null;
      operations.push({ subject, kind, start, end: performance.now(), outcome: "ok", result });
    };
    const [raced, purgeable, lists] = await Promise.all([
      this.#rivals.read(this.#reader),
      this.#purger.read(this.#reader),
      this.#lists.read(this.#reader),
      ...[...subjectsOf("put")].map((key) => read(key, "get", "state.get", { key }, "state")),
      ...[...subjectsOf("putTask")].map((id) => read(id, "getTask", "tasks.get", { task_id: id }, "agent_id")),
    ]);
    const { purgings } = this.#purger;
    const contents = { ...raced, ...purgeable, ...lists };
    return { operations, repeats, purgings, races: this.#rivals.races, patchings: this.#lists.patchings, contents };
  }
}
