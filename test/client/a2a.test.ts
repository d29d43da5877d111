import { TaskState } from "@a2a-js/sdk";
import { TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { AgentEvent, DefaultRequestHandler, ResultManager } from "@a2a-js/sdk/server";
import { StatekeelTaskStore, TaskConflictError } from "@statekeel/client/a2a";
import { eventDigest } from "@statekeel/machine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../clients/typescript/src/a2a/digest.ts";
import { nameOf } from "../../clients/typescript/src/a2a/names.ts";
import { EMBEDDED } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { startRelay } from "../support/relay.ts";
import { deployGuarded } from "../support/tokens.ts";
import {
  artifact,
  caller,
  chainOf,
  connect,
  intercepted,
  message,
  replicas,
  request,
  status,
  task,
  texts,
} from "./a2a-support.ts";

async function change(store, id, edit) {
  const context = caller();
  const loaded = await store.load(id, context);
  edit(loaded);
  await store.save(loaded, context);
}
const moveTo = (state) => (loaded) => Object.assign(loaded, { status: status(state) });
const append = (text) => (loaded) => loaded.artifacts[0].parts.push(...artifact("", text).parts);
const started = (id) => ({ ...task(id, "WORKING"), artifacts: [artifact("out", "start")] });

/** A replica that lets `meanwhile` happen just before its first write. */
function overtaken(client, meanwhile) {
  let once;
  const late = (write) => async (body) => {
    once ??= meanwhile();
    await once;
    return write(body);
  };
  const tasks = { put: late(client.tasks.put), patch: late(client.tasks.patch) };
  return new StatekeelTaskStore({ client: intercepted(client, { tasks }) });
}

test("the digest is the published one, and the server's", () => {
  const vector = { prev_hash: "", task_id: "task-1", seq: 1, ts: 1700000000, kind: "task.submitted" };
  expect(
    digestOf({ ...vector, context_id: "ctx-1", principal: "vk_alice", agent_id: "planner", state: "submitted" }),
  ).toBe("07d3b2028b0729c42fdaae5f4d59c3a98749aa88db89caabcacb5ebe3981ec28");
  const names = ["prev_hash", "task_id", "kind", "context_id", "principal", "agent_id", "state"];
  const strings = Object.fromEntries(names.map((name) => [name, fc.string({ unit: "binary" })]));
  const events = fc.record({ ...strings, seq: fc.maxSafeNat(), ts: fc.maxSafeNat() });
  const agrees = (event) =>
    digestOf(event) === eventDigest({ ...event, seq: BigInt(event.seq), ts: BigInt(event.ts), digest_version: 2n });
  fc.assert(fc.property(events, agrees), { seed: 1 });
});

test("different texts have different names, which the store can hold", () => {
  const unit = fc.constantFrom(
    "/",
    "%",
    "%2F",
    "%25",
    "\0",
    "\ud800",
    "%uD800",
    "\udc00",
    "\ufffd",
    "é".repeat(200),
  );
  const all = new Set(fc.sample(fc.string({ unit, maxLength: 4 }), { seed: 1, numRuns: 5000 }));
  const names = [...all].map(nameOf);
  expect(new Set(names).size).toBe(all.size);
  expect(
    names.filter((name) => name.includes("/") || !name.isWellFormed() || Buffer.byteLength(name) > 500),
  ).toEqual([]);
});

test("tasks come back whole, and only in their own scope", async () => {
  const { client, a, b } = await replicas();
  const long = "é".repeat(5000);
  const scopes = [
    ["a/b", "c", "d"],
    ["a", "b/c", "d"],
    ["a", "b", "c/d"],
    ["a", "b", "c%2Fd"],
    ["", "\ud800", "\0"],
    ["", "\ud801", "\0"],
    [long, long, long],
    [long, long, `${long}x`],
  ];
  const parts = [{ raw: "AP8=" }, { data: { large: 1e20 } }];
  const tasks = scopes.map(([, , id], n) =>
    task(id, "WORKING", { contextId: id, metadata: { n }, artifacts: [{ artifactId: "x", parts }] }),
  );
  for (const [n, [tenant, owner]] of scopes.entries()) await a.save(tasks[n], caller(owner, tenant));
  for (const [n, [tenant, owner, id]] of scopes.entries()) {
    expect(await b.load(id, caller(owner, tenant))).toEqual(tasks[n]);
    const listed = await b.list(request({ contextId: id, includeArtifacts: true }), caller(owner, tenant));
    expect(listed.tasks).toEqual([tasks[n]]);
  }
  expect(await new StatekeelTaskStore({ client, prefix: "other" }).load("d", caller("c", "a/b"))).toBeUndefined();
  expect(() => new StatekeelTaskStore({ client, prefix: "" })).toThrow(/"prefix" must be/);
  expect(() => new StatekeelTaskStore({})).toThrow(/"client" must be/);
  await expect(a.save(task("", "WORKING"), caller())).rejects.toThrow(/needs an "id"/);
});

test("racing replicas lose nothing, and keep one sound chain", async () => {
  const { client, a, b } = await replicas();
  await a.save(started("t"), caller());
  const work = async (store, worker) => {
    for (let turn = 0; turn < 5; turn++) {
      await change(store, "t", (loaded) => {
        append("same")(loaded);
        loaded.history.push(message(`${worker}.${turn}`));
        loaded.metadata = { ...loaded.metadata, [`${worker}.${turn}`]: true };
        loaded.status = status(turn % 2 ? "WORKING" : "INPUT_REQUIRED");
      });
    }
  };
  await Promise.all([a, b, a, b, a, b].map(work));
  await change(b, "t", moveTo("COMPLETED"));
  const { history, artifacts, metadata } = await a.load("t", caller());
  expect([history.length, artifacts[0].parts.length, Object.keys(metadata).length]).toEqual([30, 31, 30]);
  const chain = await chainOf(client, "a2a//ann/t");
  expect([chain[0], chain.at(-1)]).toEqual(["working", "completed"]);
  expect(chain.filter((kind, at) => kind === chain[at - 1])).toEqual([]);
});

test("a save is matched to its load, be it the object, a copy, a listed task or the SDK's clone", async () => {
  const { client, a, b } = await replicas();
  const context = caller();
  await a.save(started("t"), context);
  const [first, second] = [await a.load("t", context), await a.load("t", context)];
  await a.save({ ...first, metadata: { first: 1 } }, context);
  await a.save({ ...second, metadata: { second: 1 } }, context);
  for (const text of ["one", "two"]) {
    append(text)(first);
    await a.save(first, context);
  }
  const [listed] = (await a.list(request(), context)).tasks;
  listed.history.push(message("listed"));
  await a.save(listed, context);
  const slow = overtaken(client, () => change(b, "t", append("three")));
  await new ResultManager(slow, caller()).processEvent(AgentEvent.task(task("t", "INPUT_REQUIRED")));
  await b.save(task("t", "AUTH_REQUIRED", { metadata: { unloaded: 1 } }), caller());

  const stored = await b.load("t", caller());
  expect(texts(stored.artifacts[0])).toEqual(["start", "one", "two", "three"]);
  expect(stored.metadata).toEqual({ first: 1, second: 1, unloaded: 1 });
  expect(stored.history).toEqual([message("listed")]);

  const replacing = overtaken(client, () => change(b, "t", append("four")));
  const replace = (loaded) => Object.assign(loaded, { artifacts: [artifact("out", "new")] });
  await expect(change(replacing, "t", replace)).rejects.toThrow(TaskConflictError);
  await change(replacing, "t", replace);
  expect(texts((await b.load("t", caller())).artifacts[0])).toEqual(["new"]);
});

test("nothing late replaces a terminal state, and a purge takes the task and its events", async () => {
  const { client, a, b } = await replicas();
  const late = async (id) => {
    await a.save(started(id), caller());
    return overtaken(client, () => change(b, id, moveTo("COMPLETED")));
  };
  const handler = new DefaultRequestHandler({}, await late("t"), {});
  await expect(handler.cancelTask({ id: "t" }, caller())).rejects.toThrow(TaskNotCancelableError);
  await expect(a.save(task("t", "WORKING"), caller())).rejects.toThrow(UnsupportedOperationError);
  await expect(change(a, "t", moveTo("FAILED"))).rejects.toThrow(UnsupportedOperationError);
  const speak = (loaded) => loaded.history.push(message("late"));
  await expect(change(await late("u"), "u", speak)).rejects.toThrow(UnsupportedOperationError);
  const done = await a.load("t", caller());
  expect(done.status.state).toBe(TaskState.TASK_STATE_COMPLETED);
  expect(await chainOf(client, "a2a//ann/t")).toEqual(["working", "completed"]);

  await a.save(started("live"), caller());
  await a.save(task("undated", "", { status: { state: "TASK_STATE_FAILED" } }), caller());
  const now = Math.floor(Date.now() / 1000);
  expect(await client.tasks.purge({ before: now - 3600 })).toMatchObject({ purged: 0 });
  expect(await client.tasks.purge({ before: now + 3600 })).toMatchObject({ purged: 3 });
  await expect(a.save(done, caller())).rejects.toThrow(TaskNotFoundError);
  expect(await chainOf(client, "a2a//ann/t")).toEqual([]);
  expect((await a.list(request(), caller())).tasks.map(({ id }) => id)).toEqual(["live"]);
});

test("a replica that stops between a put and its event, or loses an answer, does no harm", async () => {
  const { client, b, url } = await replicas();
  const stopped = () => Promise.reject(new Error("stopped"));
  const dying = new StatekeelTaskStore({ client: intercepted(client, { events: { append: stopped } }) });
  await expect(dying.save(started("t"), caller())).rejects.toThrow("stopped");
  expect(await chainOf(client, "a2a//ann/t")).toEqual([]);
  const relay = await startRelay(url);
  const shaken = new StatekeelTaskStore({ client: connect(relay.url) });
  relay.lose = 2;
  await change(shaken, "t", moveTo("INPUT_REQUIRED"));

  // More saves come between than a task remembers.
  const theirs = range(20).map((n) => `theirs ${n}`);
  const meanwhile = async () => {
    for (const text of theirs) await change(b, "t", append(text));
  };
  Object.assign(relay, { lose: 1, meanwhile });
  await change(shaken, "t", append("ours"));

  await expect(change(dying, "t", moveTo("COMPLETED"))).rejects.toThrow("stopped");
  expect(await chainOf(client, "a2a//ann/t")).toEqual(["working", "input_required"]);
  expect(texts((await b.load("t", caller())).artifacts[0])).toEqual(["start", "ours", ...theirs]);
  expect(await chainOf(client, "a2a//ann/t")).toEqual(["working", "input_required", "completed"]);
});

test("layout 1 opens, a reader may not repair it, and a scoped token reaches only its principal", async () => {
  const { store, tokens, secret } = await deployGuarded(EMBEDDED);
  const root = connect(store.http.url, secret);
  const as = async (access) => {
    const token = await tokens.create(access, access, "--principal", "a2a/acme/ann");
    return new StatekeelTaskStore({ client: connect(store.http.url, token) });
  };
  const row = {
    task_id: "a2a/acme/ann/t%2F1",
    principal: "a2a/acme/ann",
    context_id: "c",
    state: "TASK_STATE_WORKING",
  };
  const due = { ts: 1800000000, prev_hash: "" };
  const hash = eventDigest({
    ...row,
    ...due,
    ts: 1800000000n,
    seq: 1n,
    kind: "task.working",
    agent_id: "",
    digest_version: 2n,
  });
  const json = { id: "t/1", contextId: "c", status: { state: row.state, timestamp: "2027-01-15T08:00:00.250Z" } };
  const document = { v: 1, at: 1800000000250, saves: ["0a1b2c3d"], event: { seq: 1, hash, due }, task: json };
  await root.tasks.put({ task: { ...row, created_at: due.ts, updated_at: due.ts, document } });

  const ann = caller("ann", "acme");
  expect(await (await as("read")).load("t/1", ann)).toEqual(task("t/1", "", json));
  expect(await chainOf(root, row.task_id)).toEqual([]);
  const writer = await as("write");
  expect([writer.principalOf(ann), writer.taskIdOf("t/1", ann)]).toEqual([row.principal, row.task_id]);
  await writer.save(task("t/1", "COMPLETED"), ann);
  expect(await chainOf(root, row.task_id)).toEqual(["working", "completed"]);
  await expect(writer.save(task("t", "WORKING"), caller("bob", "acme"))).rejects.toMatchObject({
    code: "forbidden",
  });

  await root.tasks.put({ task: { ...row, document: { ...document, v: 3 } } });
  await expect(writer.load("t/1", ann)).rejects.toThrow(/Upgrade @statekeel\/client/);
});
