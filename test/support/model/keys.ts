import { expect } from "vitest";
import type { Journal, Write } from "./journal.ts";
import { isUnder, KEYS } from "./names.ts";
import { patchedBy } from "./patches.ts";
import { Requests } from "./requests.ts";

/** An id counts for one kind of write to the same keys. */
const idOf = (id, ops) => id && JSON.stringify([id, ops.map(({ op, key }) => [op, key])]);
const keysOf = (ops) => ops.map(({ key }) => key);
/** A batch is many requests, and its id names each by its place. */
const placeIn = (id, index) => id && `${id} at ${index}`;

/** What a get of this version answers. */
export const envelopeOf = (version: Write | undefined) =>
  version?.change.type === "put"
    ? { state: JSON.parse(version.change.state as string), revision: version.revision }
    : { state: null, revision: "" };

/** The rules for state. Each method for an operation takes the store's answer, judges it, and does the same here. */
export class Keys {
  readonly requests = new Requests();

  constructor(private readonly journal: Journal) {}

  /** Oldest first. */
  versions(key: string): Write[] {
    return this.journal.liveOf("state", key);
  }

  latest(key: string): Write | undefined {
    return this.versions(key).at(-1);
  }

  /** The seq that a put must exceed. */
  guard(key: string): number {
    const { change } = this.latest(key) ?? {};
    return change && change.type !== "delete" ? (change.seq as number) : 0;
  }

  get listed(): string[] {
    return KEYS.filter((key) => this.latest(key)?.change.type === "put").sort();
  }

  isTooLate(ops, id): boolean {
    const firstAnswer = (keys) => this.requests.firstAnswer(keys, idOf(id, ops));
    // The seq that a patch got is in its version, so a commit's repeat may not learn it once that is purged.
    if (firstAnswer(keysOf(ops)) && ops.some(({ op, key }) => op === "patch" && !firstAnswer([key]))) return true;
    return this.requests.isTooLate(keysOf(ops), idOf(id, ops));
  }

  isBatchTooLate({ ops, request_id }): boolean {
    return ops.some((op, at) => this.requests.isTooLate([op.key], idOf(placeIn(request_id, at), [op]), ops.length));
  }

  single(op, id, answer): void {
    this.#write([op], id, answer.ok ? { ok: true, results: [answer] } : { ...answer, index: 0 });
  }

  commit({ ops, request_id }, answer): void {
    this.#write(ops, request_id, answer);
  }

  batch({ ops, request_id }, { results }): void {
    expect(results).toHaveLength(ops.length);
    const landed = ops.map((op, at) => this.requests.firstAnswer([op.key], idOf(placeIn(request_id, at), [op])));
    if (landed.some(Boolean)) this.journal.met.add("a repeated batch");
    for (const [at, op] of ops.entries()) {
      // A write that is not remembered must not land after one that followed it in the first attempt.
      const overtaken = !landed[at] && ops.some(({ key }, later) => later > at && key === op.key && landed[later]);
      if (op.op === "get") expect(results[at]).toEqual({ ok: true, ...envelopeOf(this.latest(op.key)) });
      else if (!overtaken) this.single(op, placeIn(request_id, at), results[at]);
    }
  }

  purge({ prefix, keep_latest }, answer): void {
    if (keep_latest) this.#purgeEarlier(prefix, answer);
    else this.#purgeWhole(prefix, answer);
  }

  #purgeEarlier(prefix: string, answer): void {
    const isDeleted = (key) => this.latest(key)?.change.type === "delete";
    const keys = KEYS.filter((key) => isUnder(prefix, key) && (this.versions(key).length > 1 || isDeleted(key)));
    expect(answer).toEqual({ purged: keys.length });
    for (const key of keys) {
      if (isDeleted(key)) {
        this.#erase(key, true);
        this.requests.forget(key);
      } else {
        this.#erase(key, true, this.versions(key).slice(0, -1));
        this.requests.keepLatest(key);
      }
    }
  }

  #purgeWhole(prefix: string, answer): void {
    expect(answer).toEqual({ purged: this.listed.filter((key) => isUnder(prefix, key)).length });
    for (const key of KEYS.filter((key) => isUnder(prefix, key) && this.latest(key))) {
      this.#erase(key, this.listed.includes(key));
      this.requests.forget(key);
    }
  }

  /** All of the operations, or none. */
  #write(sent, requestId, answer): void {
    const { met } = this.journal;
    const id = idOf(requestId, sent);
    const ops = sent.map((op) => (op.op === "patch" ? this.#asPut(op) : op));
    const first = this.requests.firstAnswer(keysOf(ops), id);
    if (first) {
      met.add(ops.length > 1 ? "a repeated commit" : `a repeated ${sent[0].op}`);
      if (!this.latest(ops[0].key)) met.add("a repeat for a deleted credential");
      expect(answer).toEqual(first);
      return;
    }
    if (ops.every((op) => this.#isDone(op))) {
      if (ops.length > 1) met.add("a commit that was already done");
      expect(answer).toEqual({ ok: true, results: ops.map((op) => this.#resultOf(op)) });
      return;
    }
    const conflicts = (op) => !this.#holds(op) || (op.op === "put" && op.seq <= this.guard(op.key));
    const index = ops.findIndex((op) => conflicts(op) || op.fault);
    if (index >= 0 && !conflicts(ops[index])) {
      met.add(`a patch that is refused as ${ops[index].fault}`);
      expect(answer).toMatchObject({ code: ops[index].fault, index });
      return;
    }
    if (index >= 0) {
      const op = ops[index];
      if (ops.some((op) => op.op === "put" && this.#isDone(op))) met.add("a commit that was partly done");
      if (this.#isStored(op) && !this.#holds(op)) met.add("a stale put of equal bytes");
      expect(answer).toMatchObject({ ok: false, code: "conflict", index, latest: this.guard(op.key) });
      if (!this.#holds(op)) expect(answer.revision).toBe(envelopeOf(this.latest(op.key)).revision);
      return;
    }
    expect(answer).toMatchObject({ ok: true });
    for (const [at, op] of ops.entries()) {
      if (op.op === "delete" && this.guard(op.key) === 0) continue;
      this.#store(op, answer.results[at].revision);
      this.requests.note(op.key, id, answer);
    }
    expect(answer.results).toEqual(ops.map((op) => this.#resultOf(op)));
  }

  /** The put that a patch amounts to, with the code of its `fault` if it has one. */
  #asPut({ key, patch, initial, seq = this.guard(key) + 1, if_revision }) {
    const start = envelopeOf(this.latest(key)).state ?? initial;
    const state = start && patchedBy(start, patch);
    const faults = { absent: !start, conflict: !state, bad_request: state?.state === undefined };
    const fault = Object.keys(faults).find((code) => faults[code]);
    return { op: "put", key, seq, state, if_revision, fault, patched: true };
  }

  #holds({ key, if_revision }): boolean {
    if (if_revision === undefined) return true;
    return if_revision === "" ? !this.listed.includes(key) : if_revision === this.latest(key)?.revision;
  }

  #isStored({ op, key, seq, state }): boolean {
    return op === "put" && seq === this.guard(key) && JSON.stringify(state) === this.latest(key).change.state;
  }

  #isDone(op): boolean {
    if (op.op === "delete") return this.guard(op.key) === 0 && this.#holds(op);
    return !op.patched && op.if_revision === undefined && this.#isStored(op);
  }

  #resultOf({ op, key, seq }) {
    return op === "put" ? { ok: true, seq, revision: this.latest(key).revision } : { ok: true };
  }

  #store({ op, key, seq, state }, revision): void {
    const { journal } = this;
    const credential = key.split("/")[2] === "cred" || state?.kind === "cred";
    // An envelope's kind alone must not erase ordinary versions.
    const before = this.versions(key);
    const named = key.includes("/cred/") && (credential || before.at(-1)?.credential);
    const endsHistory = named || (before.length === 1 && before[0].credential);
    if (op === "delete") {
      journal.add({ stream: "state", name: key, change: { type: "delete", key, seq: this.guard(key) } });
      if (endsHistory) this.#erase(key, true);
      return;
    }
    expect(revision).toMatch(/./);
    expect(journal.of("state", key).map((write) => write.revision)).not.toContain(revision);
    if (endsHistory) journal.purge(this.versions(key));
    const change = { type: state.state === null ? "tombstone" : "put", key, seq, state: JSON.stringify(state) };
    journal.add({ stream: "state", name: key, change, credential, revision });
  }

  #erase(key: string, counted: boolean, versions = this.versions(key)): void {
    this.journal.purge(versions, { stream: "state", name: key, type: "key", counted });
  }
}
