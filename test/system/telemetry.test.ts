import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../servers/process.ts";
import { EMBEDDED, prepare, SPLIT } from "../support/deployment.ts";
import { Http } from "../support/http.ts";
import { callTool, HANDSHAKE } from "../support/mcp.ts";
import { bearer, TokenFile } from "../support/tokens.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const MCP_TRACE = "0af7651916cd43dd8448eb211c80319c";
const PARENT = "00f067aa0ba902b7";

/** Keeps the bodies that are sent to it over OTLP/HTTP, by path. */
async function startReceiver() {
  const received: Record<string, Buffer[]> = { "/v1/traces": [], "/v1/metrics": [] };
  const server = createServer(async (request, response) => {
    received[request.url].push(Buffer.concat(await request.toArray()));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { received, url: `http://127.0.0.1:${server.address().port}` };
}

test("a trace goes from the caller to the append, and no signal holds a secret or a payload", async () => {
  const { received, url } = await startReceiver();
  const tokens = new TokenFile();
  const secret = await tokens.create("agent", "write");
  const store = await prepare({ ...SPLIT, flags: ["--tokens", tokens.path, "--log-level", "debug"] });
  for (const { env } of store.servers)
    Object.assign(env, {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_SERVICE_NAME: "keel",
    });
  await store.start();
  const http = new Http(store.http.url, bearer(secret));
  const put = { key: "p/a/run/PRIVATE", seq: 1, state: { state: "PRIVATE" } };
  await http.call("state.put", put, { traceparent: `00-${TRACE}-${PARENT}-01` });
  await callTool(http, HANDSHAKE, "state.put", {
    ...put,
    seq: 2,
    _meta: { traceparent: `00-${MCP_TRACE}-${PARENT}-01` },
  });
  await http.call("state.put", put, { traceparent: `00-${"1".repeat(32)}-${PARENT}-00` });
  await http.call("state.put", '{"state":"PRIVATE', { traceparent: "PRIVATE" });
  await http.call("state.put", put, bearer("keel_PRIVATE"));

  const metrics = (
    await Promise.all(store.servers.map(async ({ url }) => (await fetch(`${url}/metrics`)).text()))
  ).join("");
  for (const line of [
    'statekeel_operations_total{operation="state.put",outcome="ok"} 2',
    'statekeel_operations_total{operation="state.put",outcome="conflict"} 1',
    'statekeel_operations_total{operation="state.put",outcome="bad_request"} 1',
    'statekeel_operation_duration_seconds_bucket{operation="state.put",le="+Inf"} 4',
    'statekeel_conflicts_total{stream="envelopes"} 1',
    "statekeel_unauthorized_total 1",
    'statekeel_ownership_changes_total{role="writer"} 9',
  ]) {
    expect(metrics).toContain(line);
  }
  for (const server of store.servers) expect(await server.stop("SIGTERM")).toBe(0);

  const batches = received["/v1/traces"].flatMap((body) => JSON.parse(String(body)).resourceSpans);
  expect(batches[0].resource.attributes).toContainEqual({ key: "service.name", value: { stringValue: "keel" } });
  const spans = batches.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans));
  for (const traceId of [TRACE, MCP_TRACE]) {
    const below = (id) =>
      spans
        .filter((span) => span.traceId === traceId && span.parentSpanId === id)
        .flatMap((span) => [span.name, ...below(span.spanId)]);
    expect(below(PARENT)).toEqual(["state.put", "write", "append"]);
  }
  expect(spans.filter(({ traceId }) => traceId === "1".repeat(32))).toEqual([]);
  expect(String(received["/v1/metrics"])).toContain("statekeel_projector_lag_records");

  const [api, writer] = store.servers.map(({ process }) => process.output);
  for (const log of [api, writer]) expect(log).toContain(`"trace_id":"${TRACE}"`);
  const everything = [api, writer, metrics, ...Object.values(received).flat()].join();
  for (const text of [secret, "PRIVATE"]) expect(everything).not.toContain(text);
});

test("protobuf is the default, and the erasure backlog shows while a purge waits", async () => {
  const { received, url } = await startReceiver();
  const store = await prepare(EMBEDDED);
  store.servers[0].env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT = `${url}/v1/traces`;
  await store.start();
  const backlog = async () =>
    Number(
      /backlog_seconds\{partition="envelopes-0"\} (.*)/.exec((await store.http.send("GET", "/metrics")).text)[1],
    );
  await store.http.put("k", 1);
  expect(await backlog()).toBe(0);
  await store.http.call("state.purge", { prefix: "k" }, { traceparent: `00-${TRACE}-${PARENT}-01` });
  await until("the backlog showed", async () => (await backlog()) > 0);
  await store.servers[0].stop("SIGTERM");
  expect(Buffer.concat(received["/v1/traces"]).includes(Buffer.from(TRACE, "hex"))).toBe(true);
  expect(received["/v1/metrics"]).toEqual([]);
});
