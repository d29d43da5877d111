import { hash } from "node:crypto";
import { CALL, EVENT, TASK } from "../chains.ts";
import { type Http, range } from "../http.ts";
import { envelopeOf } from "./keys.ts";
import type { Model } from "./model.ts";
import { patchedBy } from "./patches.ts";
import { WRITES_REMEMBERED } from "./requests.ts";

/** A request's id holds no mark, because the contract does not say where one may turn up. */
const requestId = (model: Model, id: string) =>
  ({ own: `request ${model.sent.length}`, shared: "shared", none: undefined })[id];

const cutoff = (before) =>
  typeof before === "number" ? before : Math.floor(Date.now() / 1000) + (before === "in an hour" ? 3600 : -3600);

/** `all` are the record's writes, purged ones included. */
function revisionFor(condition: string, latest, all) {
  const stale = all.findLast((write) => write !== latest && write.revision);
  return { latest: latest?.revision ?? "", stale: stale?.revision, absent: "" }[condition];
}

/** Text with a mark, of which the rest compresses. */
function newNote(model: Model, bytes: number): string {
  const mark = model.newMark();
  return mark.padEnd(bytes, ` ${hash("sha256", mark).slice(0, 30)}`);
}

/** Each replaces the mark, so that every version holds text that no other does. */
function patchFor(model: Model, change: string, noteBytes: number, kind?: string) {
  const add = { op: "add", path: "/notes/-", value: newNote(model, noteBytes) };
  const operations = {
    add: [add],
    drop: [add, { op: "remove", path: "/notes/0" }],
    shuffle: [
      add,
      { op: "copy", from: "/notes/0", path: "/first" },
      { op: "move", from: "/notes/0", path: "/notes/-" },
    ],
    fail: [add, { op: "test", path: "/mark", value: "another" }],
    tombstone: [{ op: "replace", path: "/state", value: null }],
    otherKind: [{ op: "replace", path: "/kind", value: kind === "cred" ? "run" : "cred" }],
    break: [{ op: "remove", path: "/state" }],
  };
  return [...operations[change], { op: "replace", path: "/mark", value: model.newMark() }];
}

const usualKind = (key: string) => (key.includes("/cred/") ? "cred" : "run");
const initialOf = (key: string) => ({ kind: usualKind(key), mark: "", state: 0, notes: [] });

function stateOp(model: Model, { op, key, condition, rise, content, otherKind, change, noteBytes, hasInitial }) {
  if (op === "get") return { op, key };
  const latest = model.keys.latest(key);
  const if_revision = revisionFor(condition, latest, model.journal.of("state", key));
  if (op === "delete") return { op, key, if_revision };
  if (op === "patch") {
    const seq = rise === undefined ? undefined : Math.max(1, model.keys.guard(key) + rise);
    const patch = patchFor(model, change, noteBytes, usualKind(key));
    return { op, key, if_revision, seq, patch, initial: hasInitial ? initialOf(key) : undefined };
  }
  if (content === "stored" && latest?.change.state)
    return { op, key, if_revision, seq: latest.change.seq, state: JSON.parse(latest.change.state) };
  const kind = key.includes("/cred/") === otherKind ? "run" : "cred";
  const state = { kind, mark: model.newMark(), state: content === "tombstone" ? null : rise, notes: [] };
  return { op, key, if_revision, seq: Math.max(1, model.keys.guard(key) + rise), state };
}

function stateWrite(model: Model, write, id: string) {
  const { op, ...body } = stateOp(model, write);
  return [`state.${op}`, { ...body, request_id: requestId(model, id) }];
}

const many = (model: Model, { ops, id }) => ({
  ops: ops.map((op) => stateOp(model, op)),
  request_id: requestId(model, id),
});

const NEW_PUT = { op: "put", condition: "none", rise: 1, content: "new", otherKind: false };

/** The requests of each kind of step. Each is made only once the one before it is answered. */
const REQUESTS = {
  *write(model, { write, id }) {
    yield stateWrite(model, write, id);
  },
  *commit(model, step) {
    yield ["state.commit", many(model, step)];
  },
  *batch(model, step) {
    yield ["state.batch", many(model, step)];
  },
  /** Versions that are stored as deltas, and perhaps a purge of all that lies beneath one of them. */
  *growKey(model, { key, noteBytes, versions, purgeAt }) {
    for (const [at, { change, isPut }] of versions.entries()) {
      const [patch, initial] = [patchFor(model, change, noteBytes), initialOf(key)];
      const state = isPut && patchedBy(envelopeOf(model.keys.latest(key)).state ?? initial, patch);
      const body = { key, request_id: requestId(model, "own") };
      yield state
        ? ["state.put", { ...body, seq: model.keys.guard(key) + 1, state }]
        : ["state.patch", { ...body, patch, initial }];
      if (at === purgeAt) yield ["state.purge", { prefix: key, keep_latest: true }];
    }
  },
  *growTask(model, { task_id, principal, noteBytes, versions }) {
    const usual = { task_id, condition: "none", id: "own" };
    if (!model.tasks.latest(task_id))
      yield* REQUESTS.putTask(model, { ...usual, principal, state: "working", updated_at: 1 });
    for (const { change, isPut } of versions) {
      const task = model.tasks.task(task_id);
      const document = isPut && patchedBy(task.document, patchFor(model, change, noteBytes));
      if (document) yield ["tasks.put", { task: { ...task, document } }];
      else yield* REQUESTS.patchTask(model, { ...usual, change, noteBytes });
    }
  },
  *patchTask(model, { task_id, state, change, noteBytes, condition, id }) {
    const if_revision = revisionFor(condition, model.tasks.latest(task_id), model.journal.of("tasks", task_id));
    const changes = state && change === "drop" ? {} : { patch: patchFor(model, change, noteBytes) };
    const task = state && { state };
    yield ["tasks.patch", { task_id, task, ...changes, if_revision, request_id: requestId(model, id) }];
  },
  *purgeState(_model, body) {
    yield ["state.purge", body];
  },
  *putTask(model, { condition, id, ...fields }) {
    const { task_id } = fields;
    const task = {
      ...TASK,
      ...fields,
      context_id: model.newMark(),
      document: { mark: model.newMark(), notes: [] },
    };
    const if_revision = revisionFor(condition, model.tasks.latest(task_id), model.journal.of("tasks", task_id));
    yield ["tasks.put", { task, if_revision, request_id: requestId(model, id) }];
  },
  *appendEvent(model, { twist, id, ...fields }) {
    const event = model.tasks.chains
      .get(fields.task_id)
      .next({ ...EVENT, ...fields, kind: model.newMark() }, twist);
    yield ["events.append", { event, request_id: requestId(model, id) }];
  },
  *purgeTasks(_model, { before, orphans }) {
    yield ["tasks.purge", { before: cutoff(before), orphans }];
  },
  /** An event that comes after its task's purge, and is purged in turn. This once brought the task back. */
  *lateEvent(model, names) {
    const purge = { before: 2, orphans: true };
    yield* REQUESTS.putTask(model, { ...names, state: "completed", updated_at: 1, condition: "none", id: "own" });
    yield* REQUESTS.purgeTasks(model, purge);
    yield* REQUESTS.appendEvent(model, { ...names, ts: 1, twist: "none", id: "own" });
    yield* REQUESTS.purgeTasks(model, purge);
  },
  *appendCall(model, { twist, ...fields }) {
    const chain = model.calls.chains.get(fields.principal);
    yield ["calls.append", { call: chain.next({ ...CALL, ...fields, reason: model.newMark() }, twist) }];
  },
  *recordCalls(model, { times, ...fields }) {
    for (const _ of range(times)) yield ["calls.record", { call: { ...fields, reason: model.newMark() } }];
  },
  *purgeCalls(_model, { before }) {
    yield ["calls.purge", { before: cutoff(before) }];
  },
  /** An earlier request, to the letter. */
  *repeat(model, { back }) {
    const { name, body } = model.sent.at(-1 - back) ?? {};
    if (name) yield [name, body];
  },
  /** Someone else's request with the same bytes, or a commit that has only some of them. */
  *rival(model, { back, id, differs }) {
    const { name, body } = model.sent.at(-1 - back) ?? {};
    if (!name || name.startsWith("calls")) return;
    const ops = differs && body.ops?.with(-1, stateOp(model, { ...NEW_PUT, key: body.ops.at(-1).key }));
    yield [name, { ...body, ...(ops && { ops }), request_id: requestId(model, id) }];
  },
  /** A repeat that follows the next write of its key, which for a credential has purged the first. */
  *repeatOvertaken(model, { write }) {
    const first = stateWrite(model, write, "own");
    yield first;
    yield stateWrite(model, { ...NEW_PUT, key: write.key, op: write.op === "put" ? "delete" : "put" }, "own");
    yield first;
  },
  /** A commit that is likely to land, then the same from a rival, and then a repeat after one of its keys has moved on. */
  *repeatCommit(model, { ops }) {
    const first = many(model, { ops: ops.map((op) => ({ ...op, condition: "none", rise: 1 })), id: "own" });
    yield ["state.commit", first];
    yield ["state.commit", { ...first, request_id: requestId(model, "own") }];
    yield stateWrite(model, { ...NEW_PUT, key: ops[0].key }, "own");
    yield ["state.commit", first];
  },
  /** A repeat as late as the contract allows. */
  *repeatLate(model, { write }) {
    const first = stateWrite(model, write, "own");
    yield first;
    for (const _ of range(WRITES_REMEMBERED - 1)) yield stateWrite(model, { ...NEW_PUT, key: write.key }, "own");
    yield first;
  },
};

/** Takes the steps on the store and in the model, and compares each answer. */
export async function run(model: Model, http: Http, steps): Promise<void> {
  for (const { type, ...step } of steps)
    for (const [name, body] of REQUESTS[type](model, step)) await model.send(http, name, body);
}
