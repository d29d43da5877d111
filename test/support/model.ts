import fc from "fast-check";
import { expect } from "vitest";
import { CALL, digestOf, EVENT, TASK } from "./chains.ts";

const KEYS = ["p/a/run/1", "p/a/run/2", "p/a/cred/1", "p/ab/run/1", "p/a"];
const TASKS = ["t1", "t2", "t3"];
const PRINCIPALS = ["alice", "bob"];

const time = fc.nat(9);
const step = (op, weight, fields) => ({ weight, arbitrary: fc.record({ op: fc.constant(op), ...fields }) });
const [key, task_id, principal] = [KEYS, TASKS, PRINCIPALS].map((names) => fc.constantFrom(...names));
/** Mostly sound records at the end of their chain, so that checks get far. */
const twist = fc.constantFrom(...Array(12).fill("none"), "gap", "back", "back", "hash");

export const operations = (length: number) =>
  fc.array(
    fc.oneof(
      step("put", 8, {
        key,
        rise: fc.integer({ min: 0, max: 2 }),
        tombstone: fc.constantFrom(false, false, false, true),
      }),
      step("delete", 2, { key }),
      step("purgeState", 1, { prefix: fc.constantFrom("p/a", "p/a/run/", "p/ab/run/1") }),
      step("putTask", 3, {
        task_id,
        principal,
        state: fc.constantFrom("working", "completed", "odd"),
        updated_at: time,
      }),
      step("appendEvent", 6, { task_id, principal, ts: time, twist }),
      step("purgeTasks", 2, { before: time, orphans: fc.boolean() }),
      step("appendCall", 5, { principal, ts: time, twist, request_id: fc.constantFrom("", "r1", "r2") }),
      step("recordCalls", 5, {
        principal,
        ts: time,
        times: fc.integer({ min: 1, max: 9 }),
        request_id: fc.constantFrom("", "", "r1"),
      }),
      step("purgeCalls", 2, { before: time }),
    ),
    { minLength: length, maxLength: length },
  );

/** A chain that forgets nothing: a purged record is only marked. */
class Chain {
  records = new Map();
  purged = new Set();

  get all() {
    return [...this.records.values()].sort((a, b) => a.seq - b.seq);
  }

  get live() {
    return this.all.filter(({ seq }) => !this.purged.has(seq));
  }

  next(fields, twist = "none") {
    const seq = Math.max(1, (this.all.at(-1)?.seq ?? 0) + ({ gap: 2, back: -1 }[twist] ?? 1));
    const record = { ...fields, seq, prev_hash: this.records.get(seq - 1)?.hash ?? "" };
    return { ...record, hash: twist === "hash" ? "wrong" : digestOf(record) };
  }

  purge(before) {
    const due = this.live.filter(({ ts }) => ts < before);
    for (const { seq } of due) this.purged.add(seq);
    return due.length;
  }

  verdict() {
    let last = { seq: 0, hash: "" };
    for (const record of this.all) {
      const { seq } = record;
      if (seq !== last.seq + 1) return { ok: false, seq, kind: "sequence_break" };
      if (record.prev_hash !== last.hash) return { ok: false, seq, kind: "link_mismatch" };
      if (record.hash !== digestOf(record)) return { ok: false, seq, kind: "digest_mismatch" };
      last = record;
    }
    return { ok: true, count: this.live.length };
  }
}

/** The contract in its plainest form. Each method does one operation here and on the store, and compares them. */
export class Model {
  versions = new Map(KEYS.map((name) => [name, []]));
  tasks = new Map();
  events = new Map(TASKS.map((name) => [name, new Chain()]));
  calls = new Map(PRINCIPALS.map((name) => [name, new Chain()]));
  requests = new Map();
  puts = 0;

  async run(http, steps) {
    for (const { op, ...fields } of steps) await this[op](http, fields);
  }

  #store(key, version) {
    this.versions.set(
      key,
      key.includes("/cred/") ? (version.deleted ? [] : [version]) : [version, ...this.versions.get(key)],
    );
  }

  #guard(key) {
    const [latest] = this.versions.get(key);
    return latest && !latest.deleted ? latest.seq : 0;
  }

  async put(http, { key, rise, tombstone }) {
    const seq = Math.max(1, this.#guard(key) + rise);
    const state = tombstone && rise > 0 ? null : ++this.puts;
    const wins = seq > this.#guard(key);
    expect((await http.put(key, seq, state)).status).toBe(wins ? 200 : 409);
    if (wins) this.#store(key, { seq, state });
  }

  async delete(http, { key }) {
    await http.ok("state.delete", { key });
    if (this.#guard(key) > 0) this.#store(key, { seq: this.#guard(key), deleted: true });
  }

  async purgeState(http, { prefix }) {
    const under = KEYS.filter((key) => key === prefix || key.startsWith(prefix.replace(/\/?$/, "/")));
    expect(await http.ok("state.purge", { prefix })).toEqual({
      purged: under.filter((key) => this.versions.get(key)[0]?.state).length,
    });
    for (const key of under) this.versions.set(key, []);
  }

  async putTask(http, task) {
    await http.ok("tasks.put", { task });
    this.tasks.set(task.task_id, { ...TASK, ...task });
  }

  async appendEvent(http, { twist, ...fields }) {
    const chain = this.events.get(fields.task_id);
    const event = chain.next({ ...EVENT, ...fields }, twist);
    chain.purged.delete(event.seq);
    await http.ok("events.append", { event });
    chain.records.set(event.seq, event);
  }

  async purgeTasks(http, { before, orphans }) {
    const expected = orphans ? { purged: 0, orphans: 0 } : { purged: 0 };
    for (const id of TASKS) {
      const task = this.tasks.get(id);
      if (task?.state === "completed" && task.updated_at < before) {
        expected.purged++;
        this.tasks.delete(id);
        this.events.set(id, new Chain());
      } else if (!task && orphans) {
        expected.orphans += this.events.get(id).purge(before);
      }
    }
    expect(await http.ok("tasks.purge", { before, orphans })).toEqual(expected);
  }

  #firstWith({ principal, request_id }) {
    const seq = request_id ? this.requests.get(principal + request_id) : undefined;
    return this.calls.get(principal).live.find((call) => call.seq === seq);
  }

  #add(call) {
    if (!this.#firstWith(call)) this.requests.set(call.principal + call.request_id, call.seq);
    this.calls.get(call.principal).records.set(call.seq, call);
  }

  async appendCall(http, { twist, ...fields }) {
    const chain = this.calls.get(fields.principal);
    const call = chain.next({ ...CALL, ...fields }, twist);
    const stored = chain.records.get(call.seq);
    const forks = stored && Object.keys(call).some((field) => call[field] !== stored[field]);
    const refusal = chain.purged.has(call.seq) ? "purged" : forks ? "fork" : undefined;
    expect((await http.call("calls.append", { call })).body.code).toBe(refusal);
    if (!stored) this.#add(call);
  }

  async recordCalls(http, { times, ...call }) {
    for (let done = 0; done < times; done++) {
      const first = this.#firstWith(call);
      const expected = first ?? this.calls.get(call.principal).next({ ...CALL, ...call });
      expect(await http.ok("calls.record", { call })).toEqual(expected);
      if (!first) this.#add(expected);
    }
  }

  async purgeCalls(http, { before }) {
    const purged = [...this.calls.values()].reduce((sum, chain) => sum + chain.purge(before), 0);
    expect(await http.ok("calls.purge", { before })).toEqual({ purged });
  }

  /** Asks the store everything, and compares. */
  async check(http) {
    const live = KEYS.filter((key) => this.versions.get(key)[0]?.state).sort();
    expect((await http.ok("state.list", { prefix: "" })).keys).toEqual(
      live.map((key) => ({ key, seq: this.#guard(key) })),
    );
    for (const [key, expected] of this.versions) {
      const { versions } = await http.ok("state.history", { key });
      expect(versions.map(({ seq, deleted }) => [seq, deleted])).toEqual(
        expected.map(({ seq, deleted }) => [seq, deleted]),
      );
      for (const [index, { revision }] of versions.entries()) {
        expect(await http.stateOf(key, { revision })).toBe(expected[index].state ?? undefined);
      }
    }
    const tasks = [...this.tasks.values()].sort(
      (a, b) => b.updated_at - a.updated_at || b.task_id.localeCompare(a.task_id),
    );
    expect(await http.ok("tasks.list", {})).toEqual({ tasks, total: tasks.length });
    for (const [task_id, chain] of this.events) {
      expect(await http.ok("events.list", { task_id })).toEqual({ events: chain.live });
      expect(await http.ok("events.verify", { task_id })).toMatchObject(chain.verdict());
    }
    for (const [principal, chain] of this.calls) {
      expect(await http.ok("calls.list", { principal })).toEqual({ calls: chain.live });
      expect(await http.ok("calls.verify", { principal })).toMatchObject(chain.verdict());
    }
    expect(await http.ok("calls.principals", {})).toEqual({
      principals: PRINCIPALS.filter((name) => this.calls.get(name).live.length > 0),
    });
  }
}
