import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, Process, removeFolder, scratchFolder } from "./process.ts";
import { CACHE, ensure, onPath, run } from "./programs.ts";

const MODULE = "github.com/nats-io/nats-server/v2@v2.15.3";

/** Syncing before each answer needs NATS 2.10, which is newer than Debian's, so it is built with Go. */
function natsProgram(): string {
  const bin = join(CACHE, "nats-server", "bin");
  const find = () =>
    onPath("nats-server", [bin]).find((path) => !/v2\.\d\./.test(String(execFileSync(path, ["-v"]))));
  if (!find())
    run(ensure({ name: "go", conda: "go", brew: "go", apt: "golang" }), ["install", MODULE], { GOBIN: bin });
  return find();
}

/** A real NATS with JetStream on loopback, syncing before each answer. */
export async function startNats() {
  const folder = scratchFolder("nats");
  const port = await freePort();
  const settings = join(folder, "nats.conf");
  writeFileSync(
    settings,
    `listen: "127.0.0.1:${port}"\njetstream { store_dir: "${folder}", sync_interval: always }\n`,
  );
  const server = new Process(natsProgram(), ["-c", settings]);
  await server.says(/Server is ready/);
  return {
    url: `nats://127.0.0.1:${port}`,
    version: `NATS ${/Version: +(\S+)/.exec(server.output)?.[1]}`,
    async stop() {
      await server.stop();
      removeFolder(folder);
    },
  };
}
