// Installs the package outside the checkout, from a tarball and from a git URL, and stores a checkpoint in each.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Process, removeFolder, scratchFolder } from "../test/servers/process.ts";

const scratch = scratchFolder("install");
const npm = (cwd: string, ...args: string[]) =>
  execFileSync("npm", [...args, "--loglevel=error"], { cwd, encoding: "utf8" });

const pack = (...args: string[]) =>
  join(
    scratch,
    npm(".", "pack", "--pack-destination", scratch, ...args)
      .trim()
      .split("\n")
      .at(-1) as string,
  );

function install(name: string, source: string): string {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  npm(cwd, "install", "--no-audit", "--no-fund", "--prefer-offline", source);
  return cwd;
}

function tryClient(url: string): void {
  const cwd = install("client", pack("-w", "@statekeel/client"));
  for (const name of ["fastify", "kafkajs", "ioredis", "lmdb", "@langchain", "@a2a-js"])
    assert(!existsSync(join(cwd, "node_modules", name)), name);
  cpSync("examples/client.js", join(cwd, "client.js"));
  execFileSync(process.execPath, ["client.js"], { cwd, env: { ...process.env, STATEKEEL_URL: url } });
  console.log("installed the client alone: its example runs");

  const { peerDependencies } = JSON.parse(readFileSync("clients/typescript/package.json", "utf8"));
  const oldest = ["@langchain/core", "@langchain/langgraph-checkpoint"].map(
    (name) => `${name}@${peerDependencies[name].slice(1)}`,
  );
  npm(cwd, "install", "--no-audit", "--no-fund", "--prefer-offline", ...oldest);
  cpSync("test/install/oldest-peers.js", join(cwd, "saver.js"));
  execFileSync(process.execPath, ["saver.js"], { cwd, env: { ...process.env, STATEKEEL_URL: url } });
  console.log(`added ${oldest.join(" and ")}: the saver works`);
}

try {
  const tarball = pack();
  for (const [name, source] of Object.entries({ tarball, git: `git+${pathToFileURL(process.cwd())}` })) {
    const cwd = install(name, source);
    const server = new Process(join(cwd, "node_modules/.bin/statekeel"), ["serve", "--port", "0"], { cwd });
    const [, url] = await server.says(/ready at (\S+)/);
    await fetch(`${url}/v1/kv/k?seq=1`, { method: "PUT", body: '{"state":1.0}' });
    assert.equal(await (await fetch(`${url}/v1/kv/k`)).text(), '{"state":1.0}');
    const got = execFileSync(join(cwd, "node_modules/.bin/statekeel"), ["state", "get", "k", "--url", url]);
    assert.equal(String(got), '{"state":1.0}\n');
    if (name === "tarball") tryClient(url);
    assert.equal(await server.stop("SIGTERM"), 0);
    console.log(`installed from ${name}: it serves`);
  }
} finally {
  removeFolder(scratch);
}
