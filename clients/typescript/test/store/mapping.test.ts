import fc from "fast-check";
import { expect, test } from "vitest";
import { open } from "../../src/store/index.ts";
import { compileJson, compileUrl } from "../../src/store/mapping/template.ts";
import { failure } from "./contract.ts";

const url = "{base_url}/{key}";
const http = (more) => ({
  kind: "http",
  http: { base_url: "https://store.invalid", put: { url }, get: { url }, ...more },
});
const mcp = (more) => ({ kind: "mcp", mcp: { server: "s", ...more } });

test.each([
  ["store.kind", { kind: "redis" }],
  ["store.kind", { file: {} }],
  ["store.timout", { kind: "memory", timout: 1 }],
  ["store.timeout", { kind: "memory", timeout: "soon" }],
  ["store.max_value_bytes", { kind: "memory", max_value_bytes: "4MiB" }],
  ["store.http", { kind: "http" }],
  ["store.http.get", http({ get: null })],
  ["store.http.base_url", http({ base_url: "http://store.invalid" })],
  ["store.http.get.url", http({ get: { url: "http://127.0.0.1.invalid/{key}" } })],
  ["store.http.get.url", http({ get: { url: "{base_url}{key}" } })],
  ["store.http.get.url", http({ get: { url: "{base_url}/{kye}" } })],
  ["store.http.get.url", http({ get: { url: "{base_url}/{key" } })],
  ["store.http.get.method", http({ get: { url, method: "FETCH" } })],
  ["store.http.get.value", http({ get: { url, value: "data.item" } })],
  ["store.http.put.body", http({ put: { url, body: '{"key": "{key}"' } })],
  ["store.http.put.body", http({ put: { url, body: "CEL: {'a': kye}" } })],
  ["store.http.list.keys", http({ list: { url, keys: "CEL: body.(" } })],
  ["store.http.headers.a", http({ headers: { a: "{{secret:STORE_TEST_UNSET}}" } })],
  ["store.http.headers.a", http({ headers: { a: "two\nlines" } })],
  ["store.mcp.server", mcp({})],
  ["store.mcp.put.args", mcp({ put: { tool: "t", args: "{base_url}" } })],
  ["store.mcp.put.ok", mcp({ put: { tool: "t", ok: "result.ok" } })],
  ["store.statekeel.url", { kind: "statekeel", statekeel: { url: "localhost:8080" } }],
])("open names %s (%#)", async (place, config) => {
  await expect(open(config)).rejects.toMatchObject(failure("Mapping", `${place}: `));
});

test("text stays text wherever a template puts it", async () => {
  const json = await compileJson('{"a": "{key}", "b": {{key}}, "c": "\\"{key}!", "d": {key}}', ["key"], "here");
  const link = await compileUrl("https://store.invalid/x/{key}/y?k={key}", ["key"], "here");
  const piece = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom('"', "\\", "{key}", "/../", "?", "#", "&", "%2e"),
  );
  const keys = fc.array(piece).map((pieces) => `k${pieces.join("")}`);
  const property = fc.property(keys, (key) => {
    expect(JSON.parse(json({ key }))).toEqual({ a: key, b: key, c: `"${key}!`, d: key });
    const { pathname, searchParams } = new URL(link({ key }));
    expect([decodeURIComponent(pathname), searchParams.get("k")]).toEqual([`/x/${key}/y`, key]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
