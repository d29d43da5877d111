import { expect, test } from "vitest";
import { open } from "../../src/store/index.ts";
import { envelope, failure, keepsContract, opened } from "./contract.ts";
import { mcpStranger } from "./strangers.ts";

keepsContract("mcp, on the SDK's stateless server,", { history: false }, () => mcpStranger());
keepsContract("mcp, on the SDK's server with sessions and streams,", { history: false }, () =>
  mcpStranger(new Map()),
);

async function stranger(sessions?) {
  const settings = await mcpStranger(sessions);
  return { ...settings, store: { ...settings.store, timeout: "1m" } };
}

test("a lost session is renewed once, and closing ends it", async () => {
  const sessions = new Map();
  const store = await opened(await stranger(sessions));
  sessions.clear();
  const outcomes = await Promise.all(["a", "b"].map((key) => store.put(key, 1, envelope(1))));
  expect([outcomes, sessions.size]).toEqual([[{ ok: true }, { ok: true }], 1]);
  await store.close();
  expect(sessions.size).toBe(0);
});

test("a tool error on a get is a fault, unless `absent` says otherwise", async () => {
  const store = await opened(await stranger());
  await expect(store.get("broken")).rejects.toMatchObject(failure("Io", "store.mcp.get"));
  expect(await store.get("missing")).toBeUndefined();
});

test("without `absent`, a tool error on a get is absence only if the list agrees", async () => {
  const settings = await stranger();
  delete settings.store.mcp.get.absent;
  const store = await opened(settings);
  for (const key of ["broken", "missing/below"]) await store.put(key, 2, envelope(2));
  expect([await store.get("missing"), await store.get("broken", 3)]).toEqual([undefined, undefined]);
  for (const seq of [undefined, 1, 2])
    await expect(store.get("broken", seq)).rejects.toMatchObject(failure("Io", "the key is listed"));

  settings.store.mcp.list.args = "{}";
  await expect((await opened(settings)).get("missing")).rejects.toMatchObject(failure("Io", "browse"));
  delete settings.store.mcp.list;
  await expect((await opened(settings)).get("missing")).rejects.toMatchObject(failure("Io", "get.absent"));
  settings.store.mcp.get.absent = "result.isError";
  expect(await (await opened(settings)).get("missing")).toBeUndefined();
});

test("a missing default tool is Unsupported, and a missing mapped one fails at open", async () => {
  const { store, mcp } = await stranger();
  delete store.mcp.list;
  await expect((await opened(store, mcp)).list("")).rejects.toMatchObject(failure("Unsupported"));
  store.mcp.put.tool = "shelv";
  await expect(open(store, mcp)).rejects.toMatchObject(failure("Mapping", "store.mcp.put.tool"));
});

test("a tool error on a put is Io, though the mapping cannot read it", async () => {
  const settings = await stranger();
  settings.store.mcp.put.args = "{}";
  await expect((await opened(settings)).put("k", 1, envelope(1))).rejects.toMatchObject(failure("Io", "shelve"));
});
