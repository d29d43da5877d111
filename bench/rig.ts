import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startKafka } from "../test/servers/kafka.ts";
import { startNats } from "../test/servers/nats.ts";
import { startPostgres } from "../test/servers/postgres.ts";
import { freePort, Process, removeFolder, scratchFolder } from "../test/servers/process.ts";
import { startRedis } from "../test/servers/redis.ts";
import { startServer } from "../test/servers/statekeel.ts";

async function startPeer(kind: string, url: string): Promise<number> {
  const port = await freePort();
  const script = fileURLToPath(new URL("peers/server.ts", import.meta.url));
  await new Process(process.execPath, ["--import", "tsx", script, kind, url, String(port)]).says(/ready/);
  return port;
}

/** The servers under a benchmark. Each measurement that needs an empty store opens one of its own. */
export async function startRig() {
  const [kafka, redis, postgres, nats] = await Promise.all([
    startKafka(),
    startRedis(),
    startPostgres(),
    startNats(),
  ]);
  // This one makes the tables.
  const pooled = await startPeer("pooled", postgres.url);
  const [grouped, bucket] = await Promise.all([startPeer("grouped", postgres.url), startPeer("nats", nats.url)]);
  const folder = scratchFolder("bench");
  let stores = 0;
  const newPlace = () => ["--kafka", kafka.address, "--redis", redis.url, "--namespace", `bench${stores++}`];
  return {
    redis,
    postgres,
    versions: [postgres.version, nats.version],
    ports: { pooled, grouped, nats: bucket },
    redisBytes: async () => Number(/used_memory:(\d+)/.exec(String(await redis.call("info", "memory")))?.[1]),
    newPlace,
    newFolder: () => mkdtempSync(join(folder, "for-")),
    newStore: (...flags: string[]) => startServer([...newPlace(), ...flags]),
    stop: () =>
      Promise.all([kafka.stop(), redis.stop(), postgres.stop(), nats.stop()]).then(() => removeFolder(folder)),
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
