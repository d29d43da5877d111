import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { statekeel } from "../servers/statekeel.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { bearer, TokenFile } from "../support/tokens.ts";

test("tokens are made, listed and revoked, and the file holds no secret", async () => {
  const tokens = new TokenFile();
  const secrets = await Promise.all(
    range(4).map((n) => tokens.create(`t${n}`, "read", "--prefix", `p/\u001b${n}`)),
  );
  for (const secret of secrets) {
    expect(secret).toMatch(/^keel_[\da-f]{64}$/);
    expect(readFileSync(tokens.path, "utf8")).not.toContain(secret.slice(5));
  }
  expect(statSync(tokens.path).mode & 0o077).toBe(0);
  expect(await tokens.run("create", "--name", "t0", "--access", "read")).toMatchObject({
    code: 2,
    output: expect.stringContaining("named t0"),
  });
  expect((await tokens.run("create", "--name", "x", "--access", "read", "--prefix", "")).code).toBe(2);
  expect([
    (await tokens.run("revoke", "--name", "t1")).code,
    (await tokens.run("revoke", "--name", "t1")).code,
  ]).toEqual([0, 2]);
  const { output } = await tokens.run("list");
  expect(output.match(/^t\d/gm).sort()).toEqual(["t0", "t2", "t3"]);
  expect(output).toContain("p/\\u{1b}0");
});

test("the file is followed through a swapped link, and a broken one opens nothing", async () => {
  const tokens = new TokenFile();
  const first = await tokens.create("first", "write", "--prefix", "p");
  const mount = scratch("secret");
  let version = 0;
  const publish = (text: string) => {
    mkdirSync(join(mount, `v${++version}`));
    writeFileSync(join(mount, `v${version}/tokens.json`), text);
    symlinkSync(`v${version}`, join(mount, "next"));
    renameSync(join(mount, "next"), join(mount, "..data"));
  };
  const good = readFileSync(tokens.path, "utf8");
  publish(`\ufeff\r\n${good.replaceAll("\n", "\r\n")}\r\n`);
  symlinkSync("..data/tokens.json", join(mount, "tokens.json"));
  const store = await deploy({ ...EMBEDDED, flags: ["--tokens", join(mount, "tokens.json")] });
  const { process: server } = store.servers[0];
  const status = async (secret, key = "p/k") =>
    (await store.http.call("state.get", { key }, { ...bearer(secret), host: "store.example" })).status;
  expect(await status(first)).toBe(404);

  for (const broken of ["", good.slice(0, 40), "{}", good.replace("prefixes", "prefix"), `{"${first}":1}`]) {
    publish(broken);
    expect([await status("keel_unknown"), await status(first), await status(first, "q")]).toEqual([401, 404, 403]);
    expect((await store.http.send("GET", "/metrics")).text).toContain('statekeel_reload_failing{file="tokens"} 1');
    const refused = statekeel([
      "serve",
      "--port",
      "0",
      "--data",
      scratch("data"),
      "--tokens",
      join(mount, "tokens.json"),
    ]);
    expect([await refused.exited, refused.output]).toEqual([2, expect.stringContaining("not a file of tokens")]);
    expect(refused.output).not.toContain(first);
  }

  await tokens.run("revoke", "--name", "first");
  publish(readFileSync(tokens.path, "utf8"));
  await server.until("the token was revoked", async () => (await status(first)) === 401);
  expect(server.output).not.toContain(first);
});

test("an embedded store's files are private to their owner", async () => {
  const store = await deploy(EMBEDDED);
  const modes = readdirSync(store.folder).map((name) => statSync(join(store.folder, name)).mode & 0o077);
  expect(new Set(modes)).toEqual(new Set([0]));
});
