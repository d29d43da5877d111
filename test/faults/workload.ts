import { setTimeout as sleep } from "node:timers/promises";
import { Agent } from "undici";
import type { Operation, Purging } from "./history.ts";
import { isWrite } from "./linearizable.ts";
import type { Random } from "./random.ts";

/** Clients crowd onto a few records at a time, and move on before a record's history grows too long to check. */
const OPERATIONS_PER_GENERATION = 800;
/** Just over the API's hold. */
const PATIENT_MS = 10_000;

/** Concurrent clients, and the record of all that they asked and were told. */
export class Workload {
  readonly operations: Operation[] = [];
  readonly purgings: Purging[] = [];
  /** Answers that no fault excuses, such as a 400. */
  readonly surprises: string[] = [];
  readonly #agent = new Agent();
  /** By subject: what some client last saw. */
  readonly #seen = new Map<string, { seq: number; value: string | null; revision: string }>();
  #values = 0;
  #running = true;

  constructor(private readonly urls: string[]) {}

  async run(random: Random, role: "records" | "purges"): Promise<void> {
    while (this.#running) await (role === "records" ? this.#act(random) : this.#fillAndPurge(random));
  }

  stop(): void {
    this.#running = false;
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  /** Undefined if no answer came that settles the matter. Now and then the client hangs up early. */
  async #post(random: Random, name: string, body: object) {
    const signal = AbortSignal.timeout(
      random.oneIn(60) ? random.between(1, 8) : random.oneIn(12) ? PATIENT_MS : 700,
    );
    try {
      const response = await this.#agent.request({
        origin: random.pick(this.urls),
        method: "POST",
        path: `/v1/${name}`,
        body: JSON.stringify(body),
        signal,
      });
      const [status, json] = [response.statusCode, await response.body.json()];
      if (status === 200 || status === (name.endsWith(".get") ? 404 : /put|append/.test(name) && 409))
        return { status, json, revision: String(response.headers.etag ?? "") };
      if (status !== 503 || /internal error/.test(json.detail))
        this.surprises.push(`${name}: ${JSON.stringify(json)}`);
    } catch {
      await sleep(20);
    }
    return undefined;
  }

  async #do(
    random: Random,
    op: Omit<Operation, "start" | "end" | "outcome">,
    name: string,
    body: object,
    resultOf = (_answer): unknown => undefined,
  ) {
    const start = performance.now();
    const answer = await this.#post(random, name, body);
    const outcome = !answer ? "unknown" : answer.status === 409 ? "refused" : "ok";
    const done: Operation = {
      ...op,
      start,
      end: answer ? performance.now() : Number.POSITIVE_INFINITY,
      outcome,
      result: answer && resultOf(answer),
    };
    if (answer || isWrite(done)) this.operations.push(done);
    return answer;
  }

  async #act(random: Random): Promise<void> {
    const name = `${Math.floor(this.operations.length / OPERATIONS_PER_GENERATION)}-${random.between(1, 4)}`;
    const value = `v${this.#values++}`;
    const family = random.pick(["state", "state", "state", "task", "events", "calls", "calls"]);
    const subject = family === "state" ? `k/${name}/run/1` : `${family}-${name}`;
    const seen = this.#seen.get(subject) ?? { seq: 0, value: null, revision: "" };
    const condition = random.oneIn(2) ? { after: seen.value, if_revision: seen.revision } : {};
    const { after, if_revision } = condition;
    const see = (answer, seq, seenValue) => {
      if (answer?.status === 200) this.#seen.set(subject, { seq, value: seenValue, revision: answer.revision });
      if (answer?.status === 404) this.#seen.delete(subject);
    };
    const reads = random.oneIn(3);
    const op = (kind, more = {}) => ({ subject, kind, ...more });

    if (family === "state" && reads && random.oneIn(4)) {
      await this.#do(random, op("seq"), "state.list", { prefix: subject }, ({ json }) => json.keys[0]?.seq ?? 0);
    } else if (family === "state" && reads) {
      const answer = await this.#do(
        random,
        op("get"),
        "state.get",
        { key: subject },
        ({ json }) => json.state ?? null,
      );
      see(answer, answer?.json.seq, answer?.json.state);
    } else if (family === "state" && random.oneIn(15)) {
      await this.#do(random, op("delete"), "state.delete", { key: subject });
    } else if (family === "state") {
      const seq = seen.seq + random.between(1, 2);
      // A few are too large for the views, and so are read from the log.
      const state = { seq, state: value, pad: random.oneIn(40) ? "x".repeat(20_000) : undefined };
      see(
        await this.#do(
          random,
          op("put", { seq, value, after }),
          "state.put",
          { key: subject, seq, state, if_revision },
          ({ json }) => json.latest,
        ),
        seq,
        value,
      );
    } else if (family === "task" && reads) {
      const answer = await this.#do(
        random,
        op("getTask"),
        "tasks.get",
        { task_id: subject },
        ({ json }) => json.agent_id ?? null,
      );
      see(answer, 0, answer?.json.agent_id);
    } else if (family === "task") {
      see(
        await this.#do(random, op("putTask", { value, after }), "tasks.put", {
          task: { task_id: subject, agent_id: value },
          if_revision,
        }),
        0,
        value,
      );
    } else if (family === "events" && reads) {
      await this.#do(random, op("events"), "events.list", { task_id: subject }, ({ json }) =>
        itemsOf(json.events).join(" "),
      );
    } else if (family === "events") {
      const seq = random.between(1, 2);
      await this.#do(random, op("putEvent", { seq, value }), "events.append", {
        event: { task_id: subject, seq, kind: value },
      });
    } else if (reads) {
      // One chunk is read at once, so this much of a list is a snapshot.
      await this.#do(random, op("calls"), "calls.list", { principal: subject, limit: 16 }, ({ json }) =>
        itemsOf(json.calls.filter(({ seq }) => seq <= 16)).join(" "),
      );
    } else if (random.oneIn(3)) {
      const seq = seen.seq + random.between(1, 2);
      see(
        await this.#do(random, op("append", { seq, value }), "calls.append", {
          call: { principal: subject, seq, tool: value },
        }),
        seq,
        value,
      );
    } else {
      const answer = await this.#do(
        random,
        op("record", { value }),
        "calls.record",
        { call: { principal: subject, tool: value } },
        ({ json }) => json.seq,
      );
      see(answer, answer?.json.seq, value);
    }
  }

  async #fillAndPurge(random: Random): Promise<void> {
    const scope = `purgeable/s${this.#values++}-`;
    const purging: Purging = { scope, keys: [], neighbours: [], purge: "none", seenAfter: [] };
    let settled = true;
    for (const [key, list] of [
      [`${scope}/run/1`, purging.keys],
      [`${scope}/cred/1`, purging.keys],
      [`${scope}0/run/1`, purging.neighbours],
    ]) {
      for (const seq of [1, 2]) {
        const answer = await this.#post(random, "state.put", { key, seq, state: { state: seq } });
        if (answer?.status === 200 && !list.includes(key)) list.push(key);
        settled &&= answer !== undefined;
      }
    }
    // A put of unknown fate could lawfully land after the purge.
    if (settled && !random.oneIn(4)) {
      purging.purge = (await this.#post(random, "state.purge", { prefix: scope })) ? "ok" : "unknown";
      const listed = await this.#post(random, "state.list", { prefix: `${scope}/` });
      purging.seenAfter = listed?.json.keys.map(({ key }) => key) ?? [];
      for (const key of purging.keys) {
        const history = await this.#post(random, "state.history", { key });
        const version = await this.#post(random, "state.get", { key, seq: 1 });
        if (history?.json.versions.length > 0 || version?.status === 200) purging.seenAfter.push(key);
      }
    }
    this.purgings.push(purging);
    await sleep(50);
  }
}

export const itemsOf = (records): string[] => records.map(({ seq, kind, tool }) => `${seq}:${kind ?? tool}`);
