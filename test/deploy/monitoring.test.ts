import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { freePort, Process, until } from "../servers/process.ts";
import { ensure } from "../servers/programs.ts";
import { statekeel } from "../servers/statekeel.ts";
import { KAFKA, prepare, scratch } from "../support/deployment.ts";
import { Http } from "../support/http.ts";

const pathOf = (file) => fileURLToPath(new URL(`../../${file}`, import.meta.url));
const read = (file) => readFileSync(pathOf(file), "utf8");
const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

const ALERTS = "deploy/monitoring/alerts.yaml";
const rules = parse(read(ALERTS)).groups.flatMap((group) => group.rules);
const dashboard = JSON.parse(read("deploy/monitoring/dashboard.json"));
const targets = dashboard.panels.flatMap((panel) => panel.targets ?? []);
const manual = read("docs/monitoring.md");

const METRIC = /\b((?:statekeel|process)_\w+)/g;
/** Prometheus adds these to what it scrapes. */
const TARGET_LABELS = ["namespace", "job", "instance"];

/** The cells of the manual's table rows that start with such a name. */
function rowsOf(start) {
  const rows = captures(manual, new RegExp(`^\\| (\`(?:${start}).*)$`, "gm"));
  return rows.map((row) => row.replaceAll("`", "").split(/ ?\| ?/));
}

/** The labels of each series name in Prometheus text. */
function labelsIn(text) {
  const labels = new Map<string, string[]>();
  for (const [, name, pairs = ""] of text.matchAll(/^(\w+)(\{.*\})? /gm)) {
    labels.set(name, [...new Set([...(labels.get(name) ?? []), ...captures(pairs, /(\w+)="/g)])]);
  }
  return labels;
}

/** The metrics and labels that a query and its captions name, and that the server does not emit. */
function unknownIn(emitted, query, captions = "") {
  const metrics = captures(query, METRIC);
  const known = [...TARGET_LABELS, ...metrics.flatMap((metric) => emitted.get(metric) ?? [])];
  const labels = [
    ...captures(query, /(\w+)(?:=~?|![=~])"/g),
    ...captures(query, /\b(?:by|on|without|ignoring) \(([^)]+)\)/g).flatMap((list) => list.split(", ")),
    ...captures(captions, /(?:\$labels\.|\{\{)(\w+)/g),
  ];
  return [...metrics.filter((metric) => !emitted.has(metric)), ...labels.filter((label) => !known.includes(label))];
}

/** A store with tokens and a bounded Redis, in which each counted thing but a fork has happened. */
async function usedStore() {
  const tokens = ["--tokens", join(scratch("tokens"), "tokens.json")];
  const create = statekeel(["token", "create", ...tokens, "--name", "operator", "--access", "admin"]);
  let secret = "";
  create.child.stdout.on("data", (chunk) => (secret += chunk));
  expect(await create.exited, create.output).toBe(0);

  const store = await prepare({ ...KAFKA, flags: tokens });
  await store.redis.call("CONFIG", "SET", "maxmemory", "256mb");
  await store.start();
  const http = new Http(store.http.url, { authorization: `Bearer ${secret.trim()}` });
  expect((await store.http.put("k", 1)).status).toBe(401);
  expect((await http.put("k", 1)).status).toBe(200);
  expect((await http.put("k", 1, "other")).status).toBe(409);
  await http.ok("calls.append", { call: { principal: "p", seq: 1, tool: "first" } });
  return { http, server: store.servers[0], redis: store.redis };
}

/** A real Prometheus with our rules. It evaluates every query that it is asked. */
async function startPrometheus(port) {
  const folder = scratch("prometheus");
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "250ms" },
    rule_files: [pathOf(ALERTS)],
    scrape_configs: [
      { job_name: "store", static_configs: [{ targets: [`127.0.0.1:${port}`], labels: { namespace: "agents" } }] },
    ],
  };
  writeFileSync(join(folder, "prometheus.yml"), stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const program = ensure({ name: "prometheus", conda: "prometheus", brew: "prometheus", apt: "prometheus" });
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  const prometheus = new Process(program, flags, { cwd: folder });
  onTestFinished(async () => void (await prometheus.stop()));
  await prometheus.says(/ready to receive web requests/);

  const get = async (path) => {
    const { body } = await new Http(`http://${address}`).send("GET", `/api/v1/${path}`);
    if (body.status !== "success") throw new Error(`${decodeURIComponent(path)}: ${body.error}`);
    return body.data;
  };
  return {
    query: async (query) => (await get(`query?query=${encodeURIComponent(query)}`)).result,
    rules: async () => (await get("rules")).groups.flatMap((group) => group.rules),
  };
}

/** Fills in a query's variables, as Grafana does. */
function filled(query) {
  const values = { namespace: "agents", job: "store", __rate_interval: "1m", __range: "1h" };
  return query.replace(/\$(\w+)/g, (_, name) => values[name]);
}

test("the dashboard, the alerts and the manual name only what a server emits, and the manual names it all", async () => {
  const { http } = await usedStore();
  const { text } = await http.send("GET", "/metrics");
  const emitted = labelsIn(text);

  const queries = [
    ...rules.map(({ expr, annotations }) => [expr, Object.values(annotations).join()]),
    ...targets.map(({ expr, legendFormat }) => [expr, legendFormat]),
    ...dashboard.templating.list.map(({ query }) => [query]),
    ...captures(manual, /```promql\n([^`]+)/g).map((query) => [query]),
  ];
  for (const [query, captions] of queries) expect(unknownIn(emitted, query, captions), query).toEqual([]);
  expect(unknownIn(emitted, 'sum by (a) (statekeel_forks_total{b!="x"} + statekeel_c)', "{{d}} $labels.e")).toEqual(
    ["statekeel_c", "b", "a", "d", "e"],
  );

  const served = [...text.matchAll(/^# TYPE (\w+) (\w+)$/gm)].map(([, name, type]) => {
    const labels = emitted.get(type === "histogram" ? `${name}_count` : name);
    return [name, type, labels.toSorted().join(", ")];
  });
  const documented = rowsOf("statekeel_|process_").map((row) => row.slice(0, 3));
  expect(documented.toSorted()).toEqual(served.toSorted());
});

test("the manual lists every alert with its severity", () => {
  const alerts = rules.map(({ alert, labels }) => [alert, labels.severity]);
  expect(rowsOf("Statekeel").map((row) => row.slice(0, 2))).toEqual(alerts);
});

test("Prometheus runs every rule and panel, and alerts on a fork, a full Redis and a dead store", async () => {
  const { http, server, redis } = await usedStore();
  const prometheus = await startPrometheus(server.port);
  const active = async () => (await prometheus.rules()).filter((rule) => rule.alerts.length > 0);
  const raised = (alert) => until(alert, async () => (await active()).find(({ name }) => name === alert));
  await expect(prometheus.query("sum(")).rejects.toThrow(/parse error/);

  let seq = 1;
  for (const { expr } of targets) {
    await until(`${expr} has data`, async () => {
      await http.put("k", ++seq);
      return (await prometheus.query(filled(expr))).length > 0;
    });
  }
  for (const { expr } of rules) await prometheus.query(expr);
  await until("every rule has run", async () => (await prometheus.rules()).every(({ health }) => health === "ok"));
  expect((await prometheus.rules()).map(({ name }) => name).toSorted()).toEqual(
    rules.map(({ alert }) => alert).toSorted(),
  );
  await until("no alert is raised", async () => (await active()).length === 0);

  expect((await http.call("calls.append", { call: { principal: "p", seq: 1, tool: "second" } })).status).toBe(409);
  expect((await raised("StatekeelFork")).alerts).toMatchObject([
    { state: "firing", annotations: { summary: "store refused a call that would fork a chain" } },
  ]);

  await redis.call("CONFIG", "SET", "maxmemory", "1kb");
  await raised("StatekeelRedisHeadroomLow");
  await raised("StatekeelRedisAlmostFull");

  await server.stop();
  await raised("StatekeelDown");
  await until(
    "both roles are missed",
    async () => (await raised("StatekeelPartitionsUnowned")).alerts.length === 2,
  );
});
