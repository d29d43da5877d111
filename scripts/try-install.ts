// Installs the package outside the checkout, from a tarball and from a git URL, and stores a checkpoint in each.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Process, removeFolder, scratchFolder } from "../test/servers/process.ts";

const scratch = scratchFolder("install");
const npm = (cwd: string, ...args: string[]) =>
  execFileSync("npm", [...args, "--loglevel=error"], { cwd, encoding: "utf8" });

try {
  const tarball = join(
    scratch,
    npm(".", "pack", "--pack-destination", scratch).trim().split("\n").at(-1) as string,
  );
  for (const [name, source] of Object.entries({ tarball, git: `git+${pathToFileURL(process.cwd())}` })) {
    const cwd = join(scratch, name);
    mkdirSync(cwd);
    writeFileSync(join(cwd, "package.json"), "{}");
    npm(cwd, "install", "--no-audit", "--no-fund", "--prefer-offline", source);

    const server = new Process(join(cwd, "node_modules/.bin/statekeel"), ["serve", "--port", "0"], { cwd });
    const [, url] = await server.says(/ready at (\S+)/);
    await fetch(`${url}/v1/kv/k?seq=1`, { method: "PUT", body: '{"state":1.0}' });
    assert.equal(await (await fetch(`${url}/v1/kv/k`)).text(), '{"state":1.0}');
    assert.equal(await server.stop("SIGTERM"), 0);
    console.log(`installed from ${name}: it serves`);
  }
} finally {
  removeFolder(scratch);
}
