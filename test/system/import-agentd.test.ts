import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";

const envelope = (instance: string | undefined, kind: string, id: string) =>
  JSON.stringify({ id, instance, kind, seq: 1, state: {} });

async function importing(files: Record<string, string>, occupied: string[] = []) {
  const { http } = await deploy(EMBEDDED);
  for (const key of occupied) await http.put(key, 1);
  const [root, TMPDIR] = [scratch("agentd"), scratch("tmp")];
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  const outcome = await cli(["import", "--from", "agentd", root, "--url", http.url], { env: { TMPDIR } });
  expect(readdirSync(TMPDIR)).toEqual([]);
  return { ...outcome, keys: (await http.ok("state.list", {})).keys.map(({ key }) => key) };
}

test("a key comes from its envelope, whatever the path lost, and its prefix may hold slashes", async () => {
  const { code, keys } = await importing({
    "org/team/a1/memory/https%3A/example%2Ecom/a.json": envelope("a1", "memory", "https://example.com/a"),
    "org/team/a1/memory/dir.json": envelope("a1", "memory", "/dir/"),
    "org/team/a1/memory/a1/memory/x.json": envelope("a1", "memory", "a1/memory/x"),
    "org/team/a1/memory/renamed.json": envelope("a1", "memory", "true name"),
    "org/team/a1/run/b/c.json": envelope(undefined, "run", "b//c"),
    "org/team/a1/run/bare.json": '{"seq":1,"state":1}',
    "p/a2/run/a2/run/1.json": envelope("a2", "run", "1"),
    "p/a3/memory.json": envelope("a3", "memory", ""),
  });
  expect([code, keys]).toEqual([
    0,
    [
      "org/team/a1/memory//dir/",
      "org/team/a1/memory/a1/memory/x",
      "org/team/a1/memory/https://example.com/a",
      "org/team/a1/memory/true name",
      "org/team/a1/run/b//c",
      "org/team/a1/run/bare",
      "p/a2/run/a2/run/1",
      "p/a3/memory/",
    ],
  ]);
});

test("every .json file that cannot come in is named, and nothing is imported", async () => {
  const bad = {
    "stray.json": '{"seq":1,"state":1}',
    "p/a1/run/1 copy.json": envelope("a1", "run", "1"),
    "p/a1/run/torn.json": '{"seq":1,"state":"SECRET',
    "p/a1/run/moved.json": envelope("a9", "run", "moved"),
    "p/a1/run/%FF.json": '{"seq":1,"state":1}',
  };
  const { code, err, keys } = await importing({ ...bad, "p/a1/run/1.json": envelope("a1", "run", "1") });
  expect([code, keys]).toEqual([2, []]);
  for (const name of Object.keys(bad)) expect(err).toContain(name);
  expect(err).not.toContain("SECRET");
});

test("every agent that fails is named, and the others come in", async () => {
  const files = ["a1", "a2", "a3"].map((agent) => [`p/${agent}/run/1.json`, envelope(agent, "run", "1")]);
  const { code, err, keys } = await importing(Object.fromEntries(files), ["p/a1/run/0", "p/a3/run/0"]);
  expect([code, keys]).toEqual([4, ["p/a1/run/0", "p/a2/run/1", "p/a3/run/0"]]);
  expect(err).toContain("failed for 2 of 3 agents: p/a1, p/a3.");
});
