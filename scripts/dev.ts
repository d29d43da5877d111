// `npm run dev`: a real Kafka and a real Redis under Statekeel, until Ctrl-C. The log is kept in .cache/dev.
import { fileURLToPath } from "node:url";
import { startKafka } from "../test/servers/kafka.ts";
import { Process } from "../test/servers/process.ts";
import { startRedis } from "../test/servers/redis.ts";
import { BIN } from "../test/servers/statekeel.ts";

const home = { folder: fileURLToPath(new URL("../.cache/dev", import.meta.url)), port: 9192 };

let server: Process | undefined;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => (server ? server.stop("SIGTERM") : process.exit(1)));
}

console.error("Starting Kafka and Redis...");
const [kafka, redis] = await Promise.all([startKafka({ home }), startRedis()]);
const flags = ["--kafka", kafka.address, "--redis", redis.url];
console.error(`They are up, for any process with: ${flags.join(" ")}`);

server = new Process(process.execPath, [BIN, "serve", ...flags, ...process.argv.slice(2)], { stdio: "inherit" });
const code = await server.exited;
await Promise.all([kafka.stop(), redis.stop()]);
process.exit(code ?? 1);
