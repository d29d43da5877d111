import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { open, withRetry } from "../../src/store/index.ts";
import { envelope, failure, keepsContract, opened } from "./contract.ts";
import { foreignMcp, serve } from "./foreign-servers.ts";

keepsContract("mcp, on the SDK's stateless server,", { history: false }, () => foreignMcp());
keepsContract("mcp, on the SDK's server with sessions and streams,", { history: false }, () =>
  foreignMcp(new Map()),
);

async function serverSettings(sessions?) {
  const settings = await foreignMcp(sessions);
  return { ...settings, store: { ...settings.store, timeout: "1m" } };
}

test("a lost session is renewed once, and closing ends it", async () => {
  const sessions = new Map();
  const store = await opened(await serverSettings(sessions));
  sessions.clear();
  const outcomes = await Promise.all(["a", "b"].map((key) => store.put(key, 1, envelope(1))));
  expect([outcomes, sessions.size]).toEqual([[{ ok: true }, { ok: true }], 1]);
  await store.close();
  expect(sessions.size).toBe(0);
});

test("a tool error on a get is a fault, unless `absent` says otherwise", async () => {
  const store = await opened(await serverSettings());
  await expect(store.get("broken")).rejects.toMatchObject(failure("Io", "store.mcp.get"));
  expect(await store.get("missing")).toBeUndefined();
});

test("without `absent`, a tool error on a get is absence only if the list agrees", async () => {
  const settings = await serverSettings();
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
  const { store, mcp } = await serverSettings();
  delete store.mcp.list;
  await expect((await opened(store, mcp)).list("")).rejects.toMatchObject(failure("Unsupported"));
  store.mcp.put.tool = "shelv";
  await expect(open(store, mcp)).rejects.toMatchObject(failure("Mapping", "store.mcp.put.tool"));
});

test("a tool error on a put is Io, though the mapping cannot read it", async () => {
  const settings = await serverSettings();
  settings.store.mcp.put.args = "{}";
  await expect((await opened(settings)).put("k", 1, envelope(1))).rejects.toMatchObject(failure("Io", "shelve"));
});

async function overStdio(more = {}) {
  const args = ["--import", "tsx", fileURLToPath(new URL("stdio-server.ts", import.meta.url))];
  return {
    ...(await serverSettings()),
    mcp: { servers: [{ name: "shelf", command: process.execPath, args, ...more }] },
  };
}

keepsContract("mcp, on the SDK's stdio server,", { history: false }, overStdio);

test("a stdio server gets its env, is started again if it ends, and ends with the store", async () => {
  const folder = mkdtempSync(join(tmpdir(), "statekeel-stdio-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  vi.stubEnv("STORE_TEST_PID_FILE", join(folder, "pid"));
  const pid = () => Number(readFileSync(join(folder, "pid"), "utf8"));
  const store = await opened(await overStdio({ env: { PID_FILE: "{{secret:STORE_TEST_PID_FILE}}" } }));
  const first = pid();
  process.kill(first, "SIGKILL");
  expect(await withRetry(() => store.put("k", 1, envelope(1)))).toEqual({ ok: true });
  expect(pid()).not.toBe(first);
  await store.close();
  expect(() => process.kill(pid(), 0)).toThrow("ESRCH");
});

test.each([
  [{ command: "statekeel-no-such-program" }, failure("Io", "ENOENT")],
  [{ args: ["-e", ""] }, failure("Io", "connecting")],
  [{ args: "-v" }, failure("Mapping", "[shelf].args")],
  [{ endpoint: "http://127.0.0.1" }, failure("Mapping", "[shelf].command")],
])("a stdio server with %j fails at open", async (more, expected) => {
  await expect(open(await overStdio(more))).rejects.toMatchObject(expected);
});

/** An authorization server, and an MCP server that takes only its tokens. */
async function withOAuth() {
  const tokens = new Set();
  const requests = [];
  const json = (response, status, body) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  const issuer = await serve(async (request, response) => {
    requests.push({ ...request.headers, body: await text(request) });
    if (request.url !== "/token")
      return json(response, 200, {
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        response_types_supported: ["code"],
      });
    if (request.headers.authorization !== `Basic ${btoa("agent:right")}`)
      return json(response, 401, { error: "invalid_client", error_description: "echoed" });
    const access_token = `token-${requests.length}`;
    tokens.add(`Bearer ${access_token}`);
    json(response, 200, { access_token, token_type: "Bearer" });
  });
  const settings = await foreignMcp(undefined, (handler) => (request, response) => {
    if (request.url.startsWith("/.well-known/"))
      return json(response, 200, { resource: `http://${request.headers.host}`, authorization_servers: [issuer] });
    return tokens.has(request.headers.authorization) ? handler(request, response) : json(response, 401, {});
  });
  const oauth = {
    issuer,
    client_id: "agent",
    client_secret: "{{secret:STORE_TEST_CLIENT_SECRET}}",
    scope: "state",
  };
  vi.stubEnv("STORE_TEST_CLIENT_SECRET", "right");
  Object.assign(settings.mcp.servers[0], { oauth, headers: { "x-api-key": "private" } });
  settings.store.timeout = "1m";
  return { settings, oauth, tokens, requests };
}

test("OAuth gets a token, renews one that has expired, and keeps the headers from the issuer", async () => {
  const { settings, tokens, requests } = await withOAuth();
  const store = await opened(settings);
  expect(await store.put("k", 1, envelope(1))).toEqual({ ok: true });
  tokens.clear();
  expect((await store.get("k")).seq).toBe(1);
  expect(requests.filter(({ body }) => body.includes("scope=state"))).toHaveLength(2);
  expect(JSON.stringify(requests)).not.toContain("private");
});

test("OAuth fails with a wrong secret, and sends none to another issuer", async () => {
  const { settings, oauth, requests } = await withOAuth();
  vi.stubEnv("STORE_TEST_CLIENT_SECRET", "wrong");
  const error = await open(settings).catch((error) => error);
  expect(error).toMatchObject(failure("Io", "invalid_client"));
  expect(error.message).not.toContain("echoed");

  requests.length = 0;
  oauth.issuer += "/other";
  await expect(open(settings)).rejects.toMatchObject(failure("Io"));
  expect(requests.filter(({ authorization }) => authorization)).toEqual([]);
});

test("an HTTP failure is named by its status, and a redirect is not followed", async () => {
  for (const status of [307, 401, 503]) {
    const settings = await foreignMcp(
      undefined,
      (handler) => (request, response) =>
        request.url === "/moved"
          ? handler(request, response)
          : response.writeHead(status, { location: "/moved" }).end(),
    );
    await expect(open(settings)).rejects.toMatchObject(failure("Io", `HTTP ${status}`));
  }
});

test("a call that times out in a session closes its request", async () => {
  let hung: Promise<unknown> | undefined;
  let hangNext = false;
  const settings = await foreignMcp(new Map(), (handler) => (request, response) => {
    if (hangNext) [hung, hangNext] = [once(response, "close"), false];
    else handler(request, response);
  });
  const store = await opened({ ...settings, store: { ...settings.store, timeout: "2s" } });
  hangNext = true;
  await expect(store.get("k")).rejects.toMatchObject(failure("Io", "took over"));
  await hung;
  expect(await store.get("k")).toBeUndefined();
});
