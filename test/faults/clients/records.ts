import type { Caller } from "../caller.ts";
import type { Operation, Outcome, Repeat } from "../history.ts";
import { AHEAD, type Client } from "./client.ts";

/** Clients crowd onto a few records at a time, and move on before a record's history grows too long to check. */
const OPERATIONS_PER_GENERATION = 800;
/** Long enough for a busy record to have had more than 16 other writes. */
const ROUNDS_BEFORE_REPEAT_MAX = 20;

/** By the number in a key's name: enough bytes for its versions to be deltas, in the log or in its row. */
const PADS = { 1: 2000, 2: 200 };

type Asked = Omit<Operation, "start" | "end" | "outcome">;

/** What the clients of the records share. */
export class Records {
  readonly operations: Operation[] = [];
  readonly repeats: Repeat[] = [];
  /** By subject: what some client last saw. */
  readonly seen = new Map<string, { seq: number; value: string | null; revision: string }>();
  #values = 0;

  newValue(): string {
    return `v${this.#values++}`;
  }
}

export const itemsOf = (records): string[] => records.map(({ seq, kind, tool }) => `${seq}:${kind ?? tool}`);

/** Reads and writes the keys, tasks and chains that all of its kind race over. Every write has its own value. */
export class RecordClient implements Client {
  #owed: { rounds: number; repeat: () => Promise<void> } | undefined;

  constructor(
    private readonly caller: Caller,
    private readonly records: Records,
  ) {}

  async act(): Promise<void> {
    const { random } = this.caller;
    if (this.#owed && this.#owed.rounds-- === 0) {
      await this.#owed.repeat();
      this.#owed = undefined;
    }
    const family = random.pick(["state", "state", "state", "task", "events", "calls", "calls"]);
    const name = `${Math.floor(this.records.operations.length / OPERATIONS_PER_GENERATION)}-${random.between(1, 4)}`;
    const reads = random.oneIn(3);
    if (family === "state") await (reads ? this.#readKey(`k/${name}/run/1`) : this.#writeKey(`k/${name}/run/1`));
    else if (family === "task") await this.#task(`task-${name}`, reads);
    else if (family === "events") await this.#events(`events-${name}`, reads);
    else await this.#calls(`calls-${name}`, reads);
  }

  #note(op: Asked, start: number, outcome: Outcome, result?: unknown): void {
    const end = outcome === "unknown" ? Number.POSITIVE_INFINITY : performance.now();
    this.records.operations.push({ ...op, start, end, outcome, result });
  }

  async #read(op: Asked, name: string, body: object, resultOf: (json) => unknown) {
    const start = performance.now();
    const answer = await this.caller.post(name, body);
    if (answer) this.#note(op, start, "ok", resultOf(answer.json));
    return answer;
  }

  async #write(op: Asked, name: string, body: object, resultOf = (_json): unknown => undefined) {
    const { random } = this.caller;
    const start = performance.now();
    // A delete of an absent key is not remembered, so each of its attempts would be an operation of its own.
    const repeatable = op.kind !== "delete" || !!op.after;
    const { outcome, answer, again } = await this.caller.write(name, body, repeatable && random.oneIn(2));
    this.#note(op, start, outcome, answer && resultOf(answer.json));
    if (outcome === "ok" && again && !this.#owed) {
      const repeat = async () => {
        const second = await again();
        const write = `${op.subject}: ${op.value ?? op.kind}`;
        if (second) this.records.repeats.push({ write, first: answer.json, second: second.json });
      };
      this.#owed = { rounds: random.between(0, ROUNDS_BEFORE_REPEAT_MAX), repeat };
    }
    return answer;
  }

  #see(subject: string, answer, seq: number, value: string): void {
    if (answer?.status === 200) this.records.seen.set(subject, { seq, value, revision: answer.revision });
    if (answer?.status === 404) this.records.seen.delete(subject);
  }

  /** A write that follows what was last seen, half the time on that condition. */
  #next(subject: string) {
    const { random } = this.caller;
    const seen = this.records.seen.get(subject) ?? { seq: 0, value: null, revision: "" };
    const [after, if_revision] = random.oneIn(2) ? [seen.value, seen.revision] : [];
    return { seq: seen.seq + random.between(1, 2), value: this.records.newValue(), after, if_revision };
  }

  #nextPut(key: string) {
    const { if_revision, ...next } = this.#next(key);
    // A few are too large for the views, and so are read from the log. So are the deltas of one key in four.
    const pad = "x".repeat(this.caller.random.oneIn(40) ? 20_000 : (PADS[/-(\d)\//.exec(key)[1]] ?? 0));
    const op: Asked = { subject: key, kind: "put", ...next };
    return { op, body: { key, seq: op.seq, state: { seq: op.seq, state: op.value, pad }, if_revision } };
  }

  async #readKey(subject: string): Promise<void> {
    if (this.caller.random.oneIn(4)) {
      await this.#read(
        { subject, kind: "seq" },
        "state.list",
        { prefix: subject },
        ({ keys }) => keys[0]?.seq ?? 0,
      );
      return;
    }
    const answer = await this.#read(
      { subject, kind: "get" },
      "state.get",
      { key: subject },
      (json) => json.state ?? null,
    );
    this.#see(subject, answer, answer?.json.seq, answer?.json.state);
  }

  async #writeKey(subject: string): Promise<void> {
    const { random } = this.caller;
    if (random.oneIn(10)) {
      const { after, if_revision } = this.#next(subject);
      await this.#write({ subject, kind: "delete", after }, "state.delete", { key: subject, if_revision });
    } else if (random.oneIn(8)) {
      await this.#batch(
        subject,
        subject.replace(/\d(?=\/run)/, (n) => String((Number(n) % 4) + 1)),
      );
    } else {
      const { op, body } = this.#nextPut(subject);
      this.#see(subject, await this.#write(op, "state.put", body, ({ latest }) => latest), op.seq, op.value);
    }
  }

  /** Puts two keys, and gets the first. Each operation has an outcome of its own. */
  async #batch(key: string, other: string): Promise<void> {
    const puts = [this.#nextPut(key), this.#nextPut(other)];
    const ops = [...puts.map(({ body }) => ({ op: "put", ...body })), { op: "get", key }];
    const start = performance.now();
    const { answer, attempts } = await this.caller.write("state.batch", { ops });
    const results = answer?.json.results ?? [];
    for (const { ok, code, detail } of results)
      if (!ok && !["conflict", "unavailable", "outcome_unknown"].includes(code))
        this.caller.network.surprises.push(`batch: ${detail}`);
    for (const [at, { op }] of puts.entries()) {
      const { ok, code, latest } = results[at] ?? {};
      if (code === "conflict" && attempts === 1) this.#note(op, start, "refused", latest);
      else this.#note(op, start, ok ? "ok" : "unknown");
    }
    const follows = results[0]?.ok ? puts[0].op.value : undefined;
    if (results[2]?.ok)
      this.#note({ subject: key, kind: "get", follows }, start, "ok", results[2].state?.state ?? null);
  }

  async #task(subject: string, reads: boolean): Promise<void> {
    if (reads) {
      const answer = await this.#read(
        { subject, kind: "getTask" },
        "tasks.get",
        { task_id: subject },
        (json) => json.agent_id ?? null,
      );
      this.#see(subject, answer, 0, answer?.json.agent_id);
      return;
    }
    const { value, after, if_revision } = this.#next(subject);
    const body = { task: { task_id: subject, agent_id: value }, if_revision };
    this.#see(subject, await this.#write({ subject, kind: "putTask", value, after }, "tasks.put", body), 0, value);
  }

  async #events(subject: string, reads: boolean): Promise<void> {
    if (reads) {
      await this.#read({ subject, kind: "events" }, "events.list", { task_id: subject }, ({ events }) =>
        itemsOf(events).join(" "),
      );
      return;
    }
    const [seq, value] = [this.caller.random.between(1, 2), this.records.newValue()];
    const event = { task_id: subject, seq, ts: AHEAD, kind: value };
    await this.#write({ subject, kind: "putEvent", seq, value }, "events.append", { event });
  }

  async #calls(subject: string, reads: boolean): Promise<void> {
    if (reads) {
      // One chunk is read at once, so this much of a list is a snapshot.
      await this.#read({ subject, kind: "calls" }, "calls.list", { principal: subject, limit: 16 }, ({ calls }) =>
        itemsOf(calls.filter(({ seq }) => seq <= 16)).join(" "),
      );
      return;
    }
    const { seq, value } = this.#next(subject);
    const call = { principal: subject, ts: AHEAD, tool: value };
    if (this.caller.random.oneIn(3)) {
      const answer = await this.#write({ subject, kind: "append", seq, value }, "calls.append", {
        call: { ...call, seq },
      });
      this.#see(subject, answer, seq, value);
    } else {
      const answer = await this.#write(
        { subject, kind: "record", value },
        "calls.record",
        { call },
        (json) => json.seq,
      );
      this.#see(subject, answer, answer?.json.seq, value);
    }
  }
}
