import { expect, test } from "vitest";
import { deploy, EMBEDDED } from "../support/deployment.ts";
import { callTool, STATELESS } from "../support/mcp.ts";

async function tools() {
  const { http } = await deploy(EMBEDDED);
  const call = async (name: string, args: unknown) => {
    const { result, error } = (await callTool(http, STATELESS, name, args)).body;
    return error?.message ?? result.structuredContent;
  };
  return { http, call };
}

test.each([[""], [null]])("an optional argument that is %j is left out, at any depth", async (blank) => {
  const { call } = await tools();
  const [key, state] = ["p/a/run/1", { state: "here" }];
  await call("state.put", { key, seq: 1, state });
  const get = { key, seq: blank, revision: blank, as_of: blank };
  expect(await call("state.get", get)).toMatchObject({ state });
  expect(await call("state.batch", { ops: [{ op: "get", ...get }] })).toMatchObject({ results: [{ state }] });
  expect(await call("state.list", { prefix: blank, envelopes: blank, limit: blank, cursor: blank })).toEqual({
    keys: [{ key, seq: 1 }],
  });

  const task = { task_id: "t", principal: "p", context_id: "c", state: "working" };
  expect(await call("tasks.put", { task: { ...task, agent_id: blank, artifact_cursor: blank } })).toMatchObject({
    ok: true,
  });
  const filters = { principal: blank, state: blank, context_id: blank, order: blank, updated_since: blank };
  expect(await call("tasks.list", filters)).toMatchObject({ total: 1, tasks: [task] });
  const event = { task_id: "t", seq: 1, kind: blank, digest_version: blank };
  expect(await call("events.append", { event })).toEqual({ ok: true });
  expect(
    await call("calls.record", { call: { principal: "p", tool: blank, pin_generation: blank } }),
  ).toMatchObject({ seq: 1, tool: "", pin_generation: 0 });
});

test('if_revision is left out when null, and "" still means that the key must be absent', async () => {
  const { call } = await tools();
  const put = (seq: number, if_revision) => ({ key: "k", seq, state: { state: seq }, if_revision });
  const commit = (op) => call("state.commit", { ops: [{ op: "put", ...op }] });
  const outcomes = [
    await call("state.put", put(1, "")),
    await call("state.put", put(2, "")),
    await call("state.put", put(2, null)),
    await commit(put(3, "")),
    await commit(put(3, null)),
  ];
  expect(outcomes.map(({ ok }) => ok)).toEqual([true, false, true, false, true]);
});

test("envelopes, documents and required or unknown arguments stay as they are, and so does HTTP", async () => {
  const { http, call } = await tools();
  const state = '{"state":"","if_revision":null,"revision":""}';
  await call("state.put", `{"key":"k","seq":1,"state":${state}}`);
  expect((await http.call("state.get", { key: "k" })).text).toBe(state);
  for (const document of ["", null, { state: "", agent_id: null }]) {
    await call("tasks.put", { task: { task_id: "t", state: "working", document } });
    expect((await http.ok("tasks.get", { task_id: "t" })).document).toEqual(document);
  }
  for (const document of ["", null])
    await call("tasks.patch", { task_id: "t", task: { state: "completed", agent_id: "", document }, patch: null });
  expect(await http.ok("tasks.get", { task_id: "t" })).toMatchObject({
    state: "completed",
    document: { state: "" },
  });
  expect(await call("state.get", { key: "" })).toMatch(/"key" must not be empty/);
  expect(await call("state.get", { key: "k", revison: "" })).toMatch(/Unknown field "revison"/);
  expect(await call("state.batch", { ops: [null, { op: "" }] })).toMatch(/ops\[0\]/);
  expect((await http.ok("tasks.list", { state: "" })).total).toBe(0);
});
