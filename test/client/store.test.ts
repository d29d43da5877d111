import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { envelope, failure, keepsContract, opened } from "../../clients/typescript/test/store/contract.ts";
import { deploy, EMBEDDED } from "../support/deployment.ts";
import { TokenFile } from "../support/tokens.ts";

/** The settings that a page of the manual gives for this kind of store. */
function documented(page, kind, url) {
  const blocks = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8")
    .split("```yaml")
    .slice(1);
  const block = blocks.map((text) => text.split("```")[0]).find((text) => text.includes(`kind: ${kind}`));
  return parse(block.replaceAll("http://127.0.0.1:8080", url));
}

const started = async (shape = EMBEDDED) => (await deploy(shape)).servers[0].url;

keepsContract("http, on Statekeel,", { history: false }, async () =>
  documented("agentd.md", "http", await started()),
);
keepsContract("mcp, on Statekeel,", { history: true }, async () => documented("agentd.md", "mcp", await started()));
keepsContract("statekeel", { history: true }, async () => ({
  store: { kind: "statekeel", statekeel: { url: await started() } },
}));

test("a changed token takes effect, and a wrong one is a fault, not absence", async () => {
  const tokens = new TokenFile();
  const secret = await tokens.create("root", "admin");
  const url = await started({ ...EMBEDDED, flags: ["--tokens", tokens.path] });
  vi.stubEnv("STATEKEEL_TOKEN", "wrong");
  const store = await opened(documented("store-contract.md", "statekeel", url));
  await expect(store.get("a/b/run/c")).rejects.toMatchObject(failure("Io", "token"));
  vi.stubEnv("STATEKEEL_TOKEN", secret);
  expect(await store.put("a/b/run/c", 1, envelope(1))).toEqual({ ok: true });
});
