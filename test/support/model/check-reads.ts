import { expect } from "vitest";
import type { Http } from "../http.ts";
import type { Write } from "./journal.ts";
import { envelopeOf } from "./keys.ts";
import type { Model } from "./model.ts";
import { KEYS, PRINCIPALS, TASKS } from "./names.ts";

const CLOCK_SLACK_MS = 1000;
/** A long run asks only about a key's newest versions, purged or not. */
const VERSIONS_ASKED = 40;
const BROWSED = [
  ["", 1],
  ["", 2],
  ["p/a", 1],
  ["p/a/", 1],
  ["org/", 2],
  ["org/team/a1/", 1],
] as const;

/** Also teaches the model the times and revisions that no answer gave. */
async function checkHistory({ keys }: Model, http: Http, key: string): Promise<void> {
  const expected = keys.versions(key).toReversed();
  const versions = (await http.pages("state.history", { key, limit: 20 })).flatMap((page) => page.versions);
  for (const [at, write] of expected.entries()) {
    write.revision ??= versions[at]?.revision;
    write.time ??= versions[at]?.time;
  }
  expect(versions, `the history of ${key}`).toEqual(
    expected.map(({ change: { type, seq }, revision, time }) => ({
      seq,
      revision,
      time,
      token: "",
      deleted: type === "delete" || undefined,
      tombstone: type === "tombstone" || undefined,
    })),
  );
  const isMisdated = ({ time, sentAt, answeredAt }: Write) =>
    Date.parse(time) < sentAt - CLOCK_SLACK_MS || Date.parse(time) > answeredAt + CLOCK_SLACK_MS;
  expect(expected.filter(isMisdated)).toEqual([]);
}

async function checkGets({ keys, journal }: Model, http: Http, key: string): Promise<void> {
  const { status, body, revision } = await http.call("state.get", { key });
  expect(status === 404 ? envelopeOf(undefined) : { state: body, revision }, key).toEqual(
    envelopeOf(keys.latest(key)),
  );

  const versions = keys.versions(key);
  const asOf = (ms: number) => [
    { as_of: new Date(ms).toISOString() },
    versions.findLast(({ time }) => Date.parse(time) <= ms),
  ];
  const questions = journal
    .of("state", key)
    .slice(-VERSIONS_ASKED)
    .flatMap((write) => {
      const { seq } = write.change;
      const ms = write.time ? Date.parse(write.time) : write.answeredAt;
      return [
        ...(write.revision ? [[{ revision: write.revision }, write.purged ? undefined : write]] : []),
        [{ seq }, versions.findLast(({ change }) => change.type !== "delete" && change.seq === seq)],
        asOf(ms),
        asOf(ms - 1),
      ];
    });
  const batch = await http.call("state.batch", { ops: questions.map(([by]) => ({ op: "get", key, ...by })) });
  const { results } = batch.body;
  expect(
    questions.map(([by], at) => ({ by, ...results[at] })),
    `the earlier versions of ${key}`,
  ).toEqual(questions.map(([by, version]) => ({ by, ok: true, ...envelopeOf(version) })));
  const asked = new Set(questions.map(([, version]) => version?.change).filter((change) => change?.type === "put"));
  expect(
    [...asked].filter(({ state }) => !batch.text.includes(state)),
    `the bytes of ${key}`,
  ).toEqual([]);
}

async function checkLists({ keys }: Model, http: Http): Promise<void> {
  expect((await http.ok("state.list", { prefix: "", envelopes: true })).keys).toEqual(
    keys.listed.map((key) => ({ key, seq: keys.guard(key), ...envelopeOf(keys.latest(key)) })),
  );
  for (const [prefix, depth] of BROWSED) {
    const entries = new Map();
    for (const key of keys.listed.filter((key) => key.startsWith(prefix))) {
      const { time } = keys.latest(key);
      const name = new RegExp(`^${prefix}([^/]*/){${depth}}`).exec(key)?.[0];
      const folder = entries.get(name) ?? { name, keys: 0, time };
      if (name) entries.set(name, { name, keys: folder.keys + 1, time: time > folder.time ? time : folder.time });
      else entries.set(key, { name: key, seq: keys.guard(key), time });
    }
    expect(await http.ok("state.browse", { prefix, depth }), `browsing "${prefix}" to depth ${depth}`).toEqual({
      entries: [...entries.values()],
    });
  }
}

/** The manual does not say how many purged records a walk has passed when it meets a break among them. */
const verdictIn = (answer) => (answer.ok ? answer : { ...answer, purged: undefined });

/** Also teaches the model the revisions that no answer gave. */
async function checkTaskVersions(model: Model["tasks"], http: Http, task_id: string): Promise<void> {
  const versions = model.versions(task_id);
  const check = async (write: Write, at: number) => {
    const { text, body, revision } = await http.call("tasks.get", { task_id, seq: at + 1 });
    write.revision ??= revision;
    expect([body, revision], `${task_id} at seq ${at + 1}`).toEqual([model.task(task_id, write), write.revision]);
    expect(text).toContain(write.change.task.document);
  };
  await Promise.all(versions.map(check));
  expect((await http.call("tasks.get", { task_id, seq: versions.length + 1 })).status).toBe(404);
}

async function checkTasks({ tasks: model }: Model, http: Http): Promise<void> {
  const tasks = TASKS.flatMap((id) => model.task(id) ?? []).sort(
    (a, b) => b.updated_at - a.updated_at || b.task_id.localeCompare(a.task_id),
  );
  expect(await http.ok("tasks.list", {})).toEqual({ tasks, total: tasks.length });
  for (const [task_id, chain] of model.chains) {
    const { status, body, revision } = await http.call("tasks.get", { task_id });
    expect(status === 404 ? undefined : body, task_id).toEqual(model.task(task_id));
    await checkTaskVersions(model, http, task_id);
    expect(revision).toBe(model.latest(task_id)?.revision);
    expect(await http.ok("events.list", { task_id })).toEqual({ events: chain.live });
    expect(verdictIn(await http.ok("events.verify", { task_id })), task_id).toEqual(chain.verdict());
  }
}

async function checkCalls({ calls: { chains } }: Model, http: Http): Promise<void> {
  for (const [principal, chain] of chains) {
    expect(await http.ok("calls.list", { principal })).toEqual({ calls: chain.live });
    expect(verdictIn(await http.ok("calls.verify", { principal })), principal).toEqual(chain.verdict());
  }
  expect(await http.ok("calls.principals", {})).toEqual({
    principals: PRINCIPALS.filter((name) => chains.get(name).live.length > 0),
  });
}

/** Asks the store everything, and compares. */
export async function checkReads(model: Model, http: Http): Promise<void> {
  for (const key of KEYS) {
    await checkHistory(model, http, key);
    await checkGets(model, http, key);
  }
  await checkLists(model, http);
  await checkTasks(model, http);
  await checkCalls(model, http);
}
