// `npm run fixture [-- BIN]`: adds small stores that this version wrote to test/stored, where every later one must open them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { startKafka } from "../test/servers/kafka.ts";
import { freePort, removeFolder, scratchFolder } from "../test/servers/process.ts";
import { startRedis } from "../test/servers/redis.ts";
import { BIN, Server } from "../test/servers/statekeel.ts";
import { contentsOf, fillWithEverything, UNLISTED } from "../test/support/contents.ts";
import { Http } from "../test/support/http.ts";

const [bin = BIN] = process.argv.slice(2);
const command = (...args: string[]) => execFileSync(process.execPath, [bin, ...args], { encoding: "utf8" });
const folder = join("test/stored", command("--version").trim());
assert(!existsSync(folder), `${folder} exists, and must never change. Raise the version first.`);

function keep(name: string, bytes: Buffer | string): void {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, `${name}.gz`), gzipSync(bytes));
}

const data = scratchFolder("fixture");
const [kafka, redis] = await Promise.all([startKafka({ quickStart: true }), startRedis()]);
const places = {
  embedded: ["--data", join(data, "store")],
  kafka: ["--kafka", kafka.address, "--redis", redis.url],
};
const exports = command("--help").includes("export");
const file = join(data, "export.ndjson");

for (const [backend, place] of Object.entries(places)) {
  const server = await new Server(await freePort(), [...place, "--partitions", "2"], {}, bin).start();
  const http = new Http(server.url);
  // Importing writes records of its own kind.
  if (exports && backend === "kafka") command("import", "--url", server.url, file);
  else await fillWithEverything(http);
  await http.put("p/a1/run/1", 21);
  keep(`${backend}/answers.json`, JSON.stringify(await contentsOf(http, UNLISTED)));
  if (exports && backend === "embedded") command("export", "--url", server.url, file);
  await server.stop("SIGTERM");
}

if (exports) keep("embedded/export.ndjson", readFileSync(file));
for (const name of ["log.mdb", "views.mdb"]) keep(`embedded/${name}`, readFileSync(join(data, "store", name)));
const topics = join(kafka.brokers[0].folder, "data");
for (const name of readdirSync(topics).filter((name) => name.startsWith("statekeel."))) {
  keep(`kafka/${name.split(".")[1]}.log`, readFileSync(join(topics, name, `${"0".repeat(20)}.log`)));
}
await Promise.all([kafka.stop(), redis.stop()]);
removeFolder(data);
process.exit(0);
