import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

const HOOK = `
  import { writeSync } from "node:fs";
  export const load = (url, context, next) => (writeSync(1, url + "\\n"), next(url, context));`;

/** The packages that a program loads, when it uses the built client. */
function packagesLoadedBy(program: string): string[] {
  const source = `
    import { register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(HOOK)}`)});
    const { Statekeel, open } = await import("@statekeel/client");
    ${program}`;
  const urls = execFileSync(process.execPath, ["--input-type=module", "-e", source], { encoding: "utf8" });
  expect(urls).toContain("/dist/index.js");
  return [...new Set(urls.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g))].sort();
}

const openHttp = (value: string) => {
  const url = "{base_url}/{key}";
  return `await open(${JSON.stringify({ kind: "http", http: { base_url: "http://127.0.0.1", put: { url }, get: { url, value } } })});`;
};

test("an agent that uses only Statekeel loads neither CEL nor the MCP SDK", () => {
  expect(packagesLoadedBy('new Statekeel({ url: "http://127.0.0.1" });')).toEqual(["eventsource-parser", "undici"]);
});

test("CEL is loaded by the first CEL expression, and the SDK by the mcp adapter", () => {
  expect(packagesLoadedBy(openHttp("body"))).toEqual(["eventsource-parser", "undici"]);
  expect(packagesLoadedBy(openHttp("CEL: body"))).toContain("@marcbachmann/cel-js");
  expect(packagesLoadedBy('await open({ kind: "mcp" }).catch(() => {});')).toContain(
    "@modelcontextprotocol/client",
  );
});
