import { fileURLToPath } from "node:url";
import { startKafka } from "../test/servers/kafka.ts";
import { startPostgres } from "../test/servers/postgres.ts";
import { freePort, Process } from "../test/servers/process.ts";
import { startRedis } from "../test/servers/redis.ts";
import { startServer } from "../test/servers/statekeel.ts";

/** The servers under a benchmark. Each measurement that needs an empty store opens one of its own. */
export async function startRig() {
  const [kafka, redis, postgres] = await Promise.all([startKafka(), startRedis(), startPostgres()]);
  const peerPort = await freePort();
  const peerScript = fileURLToPath(new URL("peers/postgres.ts", import.meta.url));
  await new Process(process.execPath, ["--import", "tsx", peerScript, postgres.url, String(peerPort)]).says(
    /ready/,
  );
  let stores = 0;
  return {
    redis,
    postgres,
    peerPort,
    newStore: (...flags: string[]) =>
      startServer(["--kafka", kafka.address, "--redis", redis.url, "--namespace", `bench${stores++}`, ...flags]),
    stop: () => Promise.all([kafka.stop(), redis.stop(), postgres.stop()]),
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
