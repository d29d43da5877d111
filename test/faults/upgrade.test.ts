import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../servers/process.ts";
import { BIN, Server } from "../servers/statekeel.ts";
import { mutant, releasedBuild } from "../support/builds.ts";
import { makeCertificates } from "../support/certificates.ts";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED, KAFKA, prepare, scratch } from "../support/deployment.ts";
import { Http, range } from "../support/http.ts";
import { balance, startFleet } from "./fleet.ts";

const ALL = "api,writer,projector";

/** This build with the next format, as a later release would have. */
const nextFormat = () => mutant([[/var FORMAT_VERSION = (\d+);/, "var FORMAT_VERSION = $1 + 1;"]]);

const readiness = async ({ url }, query = "") =>
  new Http(url, {}, 2000).send("GET", `/readyz${query}`).catch(() => undefined);
const ready = (server) =>
  until(`${server.url} was ready`, async () => (await readiness(server))?.status === 200, 60_000);

/** A running cluster of one build, with a process for each entry of `roles`. */
async function clusterOf(bin: string, roles: string[], flags: string[] = []) {
  const store = await prepare({ ...KAFKA, partitions: 2, flags });
  const start = async (role: string, build: string, port?: number) => {
    const { port: free, flags } = await store.server("--role", role);
    const server = new Server(port ?? free, flags, {}, build);
    onTestFinished(async () => void (await server.stop()));
    return server.start();
  };
  const servers = await Promise.all(roles.map((role) => start(role, bin)));
  const replace = async (at: number, build: string) => {
    expect(await servers[at].stop("SIGTERM")).toBe(0);
    servers[at] = await start(roles[at], build, servers[at].port);
  };
  const viewNames = async () =>
    (await store.redis.call("keys", "*{envelopes-0}*:rows")).map((key) => key.split("}")[1]).sort();
  return { store, servers, start, replace, viewNames };
}

test.each([
  { from: "0.2.0", roles: [ALL, ALL, ALL] },
  // An API has to stand in as the writer and the projector.
  { from: "0.2.0", roles: ["api", "api", "writer", "projector"] },
  // The last old API is left without a writer.
  { from: "0.2.0", roles: ["api", "writer", "writer", "projector", "projector", "api"] },
  { from: "this format", roles: ["api", "writer", "projector", "api"] },
])(
  "200 agents run on while $from is replaced in the order $roles",
  { timeout: 300_000 },
  async ({ from, roles }) => {
    const [before, after] = from === "0.2.0" ? [releasedBuild(from), BIN] : [BIN, nextFormat()];
    const { store, servers, replace, viewNames } = await clusterOf(before, roles);
    const apis = servers.filter((_, at) => roles[at].includes("api")).map(({ url }) => url);
    const balancer = balance(apis);
    await balancer.allReady();
    const fleet = startFleet(balancer.next, 200, 1000);
    onTestFinished(() => Promise.all([fleet.stop(), balancer.stop()]));
    await fleet.progress();

    for (const at of roles.keys()) {
      await replace(at, after);
      await ready(servers[at]);
      await fleet.progress();
      if (at === 0) expect(await viewNames(), "each format has views of its own").toHaveLength(2);
    }
    await fleet.stop();
    expect(fleet.halts).toEqual([]);
    expect(fleet.longestMs).toBeLessThan(10_000);

    // Every step of every agent is in the history, once.
    const http = new Http(apis[0]);
    const runs = (await http.ok("state.list", {})).keys.filter(({ key }) => key.endsWith("/run/r"));
    const histories = await Promise.all(runs.map(({ key }) => http.ok("state.history", { key })));
    expect([runs.length, histories.reduce((sum, { versions }) => sum + versions.length, 0)]).toEqual([
      200,
      fleet.steps,
    ]);
    await until("the older views had gone", async () => (await viewNames()).length === 1);
    expect((await cli(["check", ...store.flags], { bin: after })).code).toBe(0);
  },
);

test("a new process beside a whole old cluster changes nothing, so it can be taken away again", async () => {
  const old = releasedBuild("0.2.0");
  const { store, servers, start, replace } = await clusterOf(old, [ALL]);
  const writer = await start("writer", BIN);
  await until("it named what it waits for", async () =>
    /every API must be upgraded before the last writer/.test((await readiness(writer, "?rollout"))?.text),
  );
  const api = await start("api", BIN);
  await Promise.all([ready(api), ready(writer)]);

  const http = new Http(api.url);
  const big = "x".repeat(2 ** 20);
  await http.put("p/a/run/1", 1, big);
  expect([await http.stateOf("p/a/run/1"), (await http.put("p/a/run/1", 1, "other")).status]).toEqual([big, 409]);
  await Promise.all([api.stop("SIGTERM"), writer.stop("SIGTERM")]);
  expect(
    await store.redis.call("pttl", `${store.namespace}:{envelopes-0}:v2:rows`),
    "the new views expire",
  ).toBeGreaterThan(0);
  await replace(0, old);
  expect(await new Http(servers[0].url).stateOf("p/a/run/1")).toBe(big);
});

test("a restart of Redis, or a pause of the old process, does not raise the format", async () => {
  const {
    store,
    servers: [old],
    start,
  } = await clusterOf(releasedBuild("0.2.0"), [ALL]);
  const http = new Http(old.url);
  await store.redis.kill();
  old.process.child.kill("SIGSTOP");
  const starting = start(ALL, BIN);
  await store.redis.start();
  const standby = await starting;
  await sleep(1000);
  old.process.child.kill("SIGCONT");
  await ready(standby);
  await sleep(3500);
  expect((await http.put("p/a/run/1", 1)).status).toBe(200);

  old.process.child.kill("SIGSTOP");
  await until(
    "it was missed",
    async () => JSON.parse((await cli(["status", "--json", ...store.flags])).out).members.length === 1,
  );
  old.process.child.kill("SIGCONT");
  await sleep(3500);
  expect((await http.put("p/a/run/1", 2)).status).toBe(200);
});

test("after the change, an API of 0.2.0 is not ready even if its writer comes back, and no new process defers to it", async () => {
  const { store, servers, start } = await clusterOf(releasedBuild("0.2.0"), ["api", "writer", "projector"]);
  const server = await start(ALL, BIN);
  const http = new Http(server.url);
  await ready(server);
  servers[1].process.child.kill("SIGSTOP");
  await server.process.says(/until its last process has stopped/);
  servers[1].process.child.kill("SIGCONT");
  await until("it failed for want of views", async () =>
    /the log or the views|rejected/.test((await readiness(servers[0]))?.text),
  );
  expect(await store.redis.call("pttl", `${store.namespace}:{envelopes-0}:v2:rows`)).toBe(-1);

  await server.stop("SIGTERM");
  await store.redis.call("flushall");
  await server.start();
  await server.process.says(/until its last process has stopped/);
  expect((await http.put("p/a/run/1", 1)).status).toBe(200);
});

test("requests are forwarded over TLS with their tokens, and history that 0.2.0 kept of a credential is then purged", async () => {
  const folder = scratch("secrets");
  const [tls, tokens] = [makeCertificates(folder), join(folder, "tokens.json")];
  const token = (await cli(["token", "create", "--tokens", tokens, "--name", "a", "--access", "write"])).out.trim();
  const { servers, start } = await clusterOf(
    releasedBuild("0.2.0"),
    [ALL],
    ["--tls-cert", tls.cert, "--tls-key", tls.key, "--tokens", tokens],
  );
  const { port } = await start(ALL, BIN);
  const state = (args, secret = token, input = "") =>
    cli(["state", ...args, "--url", `https://127.0.0.1:${port}`, "--ca", tls.ca, "--token", secret], {
      input,
      bin: servers[0].bin,
    });

  const key = "org/team/a/cred/1";
  for (const [at, envelope] of ['{"kind":"cred","state":"SECRET"}', '{"state":null}'].entries())
    expect((await state(["put", key, `${at + 1}`], token, envelope)).code).toBe(0);
  expect([(await state(["get", key, "--seq", "1"])).code, (await state(["get", key], "wrong")).code]).toEqual([
    0, 5,
  ]);
  await servers[0].stop("SIGTERM");
  await until("the credential was purged", async () => (await state(["get", key, "--seq", "1"])).code === 3);
});

test("a process that is too old says so by name, forwards its requests, and wipes nothing", async () => {
  const { servers, start, viewNames, store } = await clusterOf(BIN, ["api", "writer", "projector"]);
  const [api, writer, projector] = servers;
  const http = new Http(api.url);
  await http.put("p/a/run/1", 1);
  await ready(await start(ALL, nextFormat()));
  await writer.stop("SIGTERM");

  const TOO_OLD = /too old: it knows format \d, and the store has format \d, from Statekeel \d/;
  await api.process.says(TOO_OLD);
  for (const seq of range(3)) expect((await http.put("p/a/run/1", seq + 2, seq)).status).toBe(200);
  expect([await http.stateOf("p/a/run/1"), (await readiness(api)).status]).toEqual([2, 200]);
  expect((await readiness(projector)).text).toMatch(TOO_OLD);
  expect(await viewNames()).toHaveLength(2);

  await until("the format was noted", async () =>
    /"format":3/.test(await store.redis.call("get", `${store.namespace}:format`)),
  );
  expect([await writer.launch().process.exited, writer.process.output]).toEqual([
    1,
    expect.stringMatching(TOO_OLD),
  ]);
});

test("an embedded store that a later format has opened is refused by name", async () => {
  const store = await deploy(EMBEDDED);
  await store.http.put("p/a/run/1", 1);
  await store.kill();
  const [server] = store.servers;
  const later = await new Server(server.port, server.flags, {}, nextFormat()).start();
  onTestFinished(async () => void (await later.stop()));
  await store.http.put("p/a/run/1", 2);
  await later.process.says(/views of older formats/);
  await later.stop("SIGTERM");
  expect([await server.launch().process.exited, server.process.output]).toEqual([
    1,
    expect.stringMatching(/too old/),
  ]);
});
