import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Statekeel } from "@statekeel/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED, SPLIT, scratch } from "../support/deployment.ts";
import { type Http, range } from "../support/http.ts";
import { callTool, HANDSHAKE, STATELESS } from "../support/mcp.ts";

const KEY = "p/a/run/1";
const PATH = `/v1/kv/${KEY}`;
const initial = { state: [] };
const append = (value, path = "/state/-") => [{ op: "add", path, value }];
const FAILING = [...append("SECRET"), { op: "test", path: "/state/0", value: "SECRET?" }];
const textOf = async (http: Http, key = KEY) => (await http.call("state.get", { key })).text;
const seqsOf = async (http: Http, key: string) =>
  (await http.ok("state.history", { key })).versions.map(({ seq }) => seq);

describe.each([
  { name: "embedded", ...EMBEDDED },
  { name: "a process for each role", ...SPLIT },
])("patches: $name", (shape) => {
  test("each interface keeps every byte, and a refused patch stores nothing", async () => {
    const { http } = await deploy({ ...shape, flags: ["--max-envelope-bytes", "10000"] });
    const exact = (items: string[]) =>
      `{ "n":9007199254740993,\r\n"st\\u0061te" : [1.0 ${items.map((item) => `,${item}`).join("")}] }`;
    const patchOf = (value: string) => `[{"op":"add","path":"/state/-","value": ${value} }]`;
    const members = (value: string) => `"key":"${KEY}","patch":${patchOf(value)}`;
    const ops = (value: string) => `{"ops":[{"op":"patch",${members(value)}}]}`;
    const tool = async (revision, value) =>
      (await callTool(http, revision, "state.patch", `{${members(value)}}`)).body.result.structuredContent;
    const interfaces = [
      async (value) => (await http.call("state.patch", `{${members(value)},"initial":${exact([])}}`)).body,
      async (value) =>
        (await http.send("PATCH", PATH, patchOf(value), { "content-type": "application/json-patch+json" })).body,
      async (value) => (await http.ok("state.batch", ops(value))).results[0],
      async (value) => (await http.ok("state.commit", ops(value))).results[0],
      (value) => tool(STATELESS, value),
      (value) => tool(HANDSHAKE, value),
    ];
    const values = interfaces.map((_, at) => `{ "a":${at}.0,"a":"\\ud83d\\/é" }`);
    for (const [at, send] of interfaces.entries()) {
      const answer = await send(values[at]);
      const { text, revision } = await http.call("state.get", { key: KEY });
      expect([answer, text]).toEqual([{ ok: true, seq: at + 1, revision }, exact(values.slice(0, at + 1))]);
    }

    const { revision } = await http.call("state.get", { key: KEY });
    const conflict = { status: 409, code: "conflict", ok: false, latest: 6 };
    const refusals = [
      [{ patch: FAILING }, { ...conflict, revision }],
      [{ patch: append(1, "/SECRET/-") }, { ...conflict, revision }],
      [
        { patch: [], if_revision: "" },
        { ...conflict, revision },
      ],
      [{ patch: [], seq: 6 }, conflict],
      [
        { patch: [], key: "p/a/run/none" },
        { status: 404, code: "absent" },
      ],
      [{ patch: [{ op: "remove", path: "/state" }] }, { status: 400, code: "bad_request" }],
      [{ patch: append(6, "/seq") }, { status: 400, code: "bad_request" }],
      [{ patch: append("x".repeat(9900)) }, { status: 413, code: "too_large" }],
      [
        { patch: Array(60).fill({ op: "copy", from: "/state", path: "/state/-" }) },
        { status: 413, code: "too_large" },
      ],
    ];
    for (const [fields, problem] of refusals) {
      const body = { key: KEY, ...fields };
      const answer = await http.call("state.patch", body);
      expect([answer.status, answer.body]).toMatchObject([problem.status, problem]);
      expect(answer.text).not.toContain("SECRET");
      const both = [
        { op: "patch", key: "p/a/run/2", patch: [], initial },
        { op: "patch", ...body },
      ];
      expect((await http.call("state.commit", { ops: both })).body).toMatchObject({ ...problem, index: 1 });
      expect((await http.ok("state.batch", { ops: both.slice(1) })).results).toMatchObject([
        { ok: false, code: problem.code },
      ]);
      const { result, error } = (await callTool(http, STATELESS, "state.patch", body)).body;
      expect(error?.message ?? JSON.parse(result.content[0].text).detail).toContain(answer.body.detail);
    }
    const rest = async (path, body, headers?) => (await http.send("PATCH", path, body, headers)).status;
    expect([
      await rest(PATH, FAILING),
      await rest(PATH, {}),
      await rest(PATH, ""),
      await rest(`${PATH}0`, []),
      await rest(`${PATH}?seq=6`, []),
      await rest(PATH, [], { "if-match": '"stale"' }),
    ]).toEqual([409, 400, 400, 404, 409, 409]);
    expect([await textOf(http), await seqsOf(http, "p/a/run/2")]).toEqual([exact(values), []]);
    expect(await rest(`${PATH}?seq=20`, append(20, "/seq"), { "if-match": `"${revision}"` })).toBe(200);

    // A tombstone reads as absent, and guards its seq.
    const bury = [{ op: "remove", path: "/seq" }, ...append(null, "/state")];
    expect(await http.ok("state.patch", { key: KEY, patch: bury })).toMatchObject({ seq: 21 });
    expect([await http.stateOf(KEY), await rest(PATH, [])]).toEqual([undefined, 404]);
    expect(await http.ok("state.patch", { key: KEY, patch: append(1), initial, if_revision: "" })).toMatchObject({
      seq: 22,
    });
    await http.ok("state.delete", { key: KEY });
    expect(await http.ok("state.patch", { key: KEY, patch: append(2), initial })).toMatchObject({ seq: 1 });
    expect(await textOf(http)).toBe('{"state":[2]}');
    await http.call("state.put", `{"key":"last","seq":${2n ** 63n - 1n},"state":{"state":1}}`);
    expect(await rest("/v1/kv/last", [])).toBe(409);

    await http.ok("tasks.put", { task: { task_id: "t", agent_id: "a", state: "working" } });
    const patchTask = async (fields) => (await http.call("tasks.patch", { task_id: "t", ...fields })).status;
    expect([
      await patchTask({ patch: append(1, "/-") }),
      await patchTask({ patch: append([], "") }),
      await patchTask({ patch: append("x".repeat(10_000), "/-") }),
      await patchTask({ task: { state: "failed" }, patch: append(1, "/a") }),
      await patchTask({ task: { state: "failed" }, if_revision: "" }),
      await patchTask({ task_id: "none", task: { state: "failed" } }),
      await patchTask({ task: { state: "completed", document: [1] }, patch: append(2, "/-") }),
    ]).toEqual([409, 200, 413, 409, 409, 404, 200]);
    const { tasks } = await http.ok("tasks.list", { state: "completed" });
    expect(tasks).toMatchObject([{ agent_id: "a", document: [1, 2] }]);
    expect((await http.call("tasks.get", { task_id: "t", seq: 4 })).status).toBe(404);
  });

  test("patches sent at once all apply, and their repeats get the first answers through a crash", async () => {
    const store = await deploy(shape);
    const { http } = store;
    await http.ok("tasks.put", { task: { task_id: "t", document: [] } });
    const noteOf = (n: number) => `${n} `.repeat(40);
    const ofKey = (key: string, n: number) => ({ key, patch: append(noteOf(n)), initial });
    const requests = {
      key: (n) => ["state.patch", ofKey(KEY, n)],
      commit: (n) => [
        "state.commit",
        { ops: ["p/b/x", "p/b/y"].map((key) => ({ op: "patch", ...ofKey(key, n) })) },
      ],
      batch: (n) => ["state.batch", { ops: [{ op: "patch", ...ofKey("p/c/x", n) }] }],
      task: (n) => ["tasks.patch", { task_id: "t", patch: append(noteOf(n), "/-") }],
    };
    const sendAll = (more = {}) =>
      Promise.all(
        Object.values(requests).map((requestOf) =>
          Promise.all(
            range(40)
              .map(requestOf)
              .map(([name, body], n) => http.ok(name, { ...body, ...more, request_id: `r${n}` })),
          ),
        ),
      );
    const lists = async () => [
      ...(await Promise.all([KEY, "p/b/y", "p/c/x"].map((key) => http.stateOf(key)))),
      (await http.ok("tasks.get", { task_id: "t" })).document,
    ];
    const first = await sendAll();
    const seqOf = (answer) => (answer.results?.at(-1) ?? answer).seq;
    const expected = first.map((answers) =>
      range(40)
        .sort((a, b) => seqOf(answers[a]) - seqOf(answers[b]))
        .map(noteOf),
    );
    expect(await lists()).toEqual(expected);

    await store.crash();
    expect(await sendAll({ request_age_ms: 600_000 })).toEqual(first);
    expect(await lists()).toEqual(expected);

    // Once its version is purged, nothing can tell that a patch was stored.
    expect(await http.ok("state.purge", { prefix: "p/a", keep_latest: true, dry_run: true })).toEqual({
      purged: 1,
    });
    expect(await seqsOf(http, KEY)).toHaveLength(40);
    await http.ok("state.purge", { prefix: "p/a", keep_latest: true });
    const n = first[0].findIndex(({ seq }) => seq === 39);
    const late = await http.call("state.patch", { ...ofKey(KEY, n), request_id: `r${n}`, request_age_ms: 600_000 });
    expect([late.body.code, await seqsOf(http, KEY)]).toEqual(["outcome_unknown", [40]]);
    await http.ok("state.patch", ofKey(KEY, 40));
    expect(await http.stateOf(KEY)).toEqual([...expected[0], noteOf(40)]);
  });
});

test("a get leaves out what the caller has, by every interface", async () => {
  const { http } = await deploy(EMBEDDED);
  const keel = new Statekeel({ url: http.url });
  onTestFinished(() => keel.close());
  const stale = await keel.state.patch({ key: KEY, patch: append(1), initial });
  const { revision } = await keel.state.patch({ key: KEY, patch: append(2) });
  expect(await keel.state.patch({ key: KEY, patch: FAILING })).toMatchObject({ ok: false, code: "conflict" });
  await expect(keel.state.patch({ key: "none", patch: [] })).rejects.toMatchObject({ code: "absent" });
  const staleTask = await keel.tasks.put({ task: { task_id: "t", document: [] } });
  const task = await keel.tasks.patch({ task_id: "t", patch: append(1, "/-") });
  expect([stale.seq, staleTask.seq, task.seq]).toEqual([1, 1, 2]);

  const [ofKey, ofTask] = [
    { key: KEY, unless_revision: revision },
    { task_id: "t", unless_revision: task.revision },
  ];
  for (const [answer, known] of [
    [await http.call("state.get", ofKey), revision],
    [await http.send("GET", PATH, undefined, { "if-none-match": `"${revision}"` }), revision],
    [await http.send("GET", `${PATH}?unless_revision=${revision}`), revision],
    [await http.call("tasks.get", ofTask), task.revision],
  ])
    expect(answer).toMatchObject({ status: 304, text: "", revision: known });
  const unchanged = { state: null, revision, unchanged: true };
  expect(await keel.state.get(ofKey)).toEqual(unchanged);
  expect(await keel.tasks.get(ofTask)).toEqual({ task: null, revision: task.revision, unchanged: true });
  expect((await callTool(http, STATELESS, "state.get", ofKey)).body.result.structuredContent).toEqual(unchanged);
  expect((await http.ok("state.batch", { ops: [{ op: "get", ...ofKey }] })).results).toEqual([
    { ok: true, ...unchanged },
  ]);

  for (const unless_revision of [stale.revision, "junk", "", null])
    expect(await keel.state.get({ key: KEY, unless_revision })).toEqual({ state: { state: [1, 2] }, revision });
  expect((await keel.tasks.get({ ...ofTask, unless_revision: staleTask.revision })).task.document).toEqual([1]);
  expect((await keel.tasks.get({ ...ofTask, seq: 1 })).task.document).toEqual([]);
  expect(await http.stateOf(KEY, { seq: 1, unless_revision: revision })).toEqual([1]);
  const tombstone = (await http.put(KEY, 3, null)).body.revision;
  for (const unless_revision of [revision, tombstone, ""])
    expect(await http.stateOf(KEY, { unless_revision })).toBeUndefined();
});

test("the command line patches keys and tasks", async () => {
  const { http } = await deploy(EMBEDDED);
  const run = (line: string, input = "") => cli([...line.split(" "), "--url", http.url], { input });
  const [start, patch] = ["initial.json", "patch.json"].map((name) => join(scratch("patch"), name));
  writeFileSync(start, '{"state": [1.0]}\r\n');
  writeFileSync(patch, '[{"op":"add","path":"/-","value":2.0}]\n');
  const piped = '[{"op":"add","path":"/state/-","value":9007199254740993}]';
  await http.ok("tasks.put", { task: { task_id: "t", agent_id: "a", updated_at: 5, document: [] } });

  const [created, absent, patched] = await Promise.all([
    run(`state patch ${KEY} --initial ${start} --json`, piped),
    run("state patch none", piped),
    run(`tasks patch t --state working --patch ${patch}`),
  ]);
  expect([created, patched]).toMatchObject([
    { code: 0, err: "" },
    { code: 0, err: "" },
  ]);
  expect(absent).toMatchObject({ err: expect.stringContaining("no such key") });
  expect(await textOf(http)).toBe('{"state": [1.0,9007199254740993]}');
  const task = await http.call("tasks.get", { task_id: "t" });
  expect(task.body).toMatchObject({ agent_id: "a", state: "working", updated_at: 5 });
  expect(task.text).toContain('"document":[2.0]');

  const [failed, unchanged, earlier] = await Promise.all([
    run(`state patch ${KEY}`, JSON.stringify(FAILING)),
    run(`state get ${KEY} --unless-revision ${JSON.parse(created.out).revision}`),
    run("tasks get t --seq 1 --json"),
  ]);
  expect(failed.out).toContain("a test that failed");
  expect([absent.code, failed.code]).not.toContain(0);
  expect(unchanged).toEqual({ code: 0, out: "", err: "" });
  expect(JSON.parse(earlier.out)).toMatchObject({ state: "", document: [] });
});
