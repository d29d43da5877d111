import { join } from "node:path";
import { startKafka } from "../servers/kafka.ts";
import { redisProgram } from "../servers/redis.ts";

/** One broker serves every test, each under its own namespace. A Redis is cheap, so each test has its own. */
export default async function setup(project) {
  redisProgram();
  const kafka = await startKafka({ quickStart: true });
  project.provide("kafka", { address: kafka.address, folder: join(kafka.brokers[0].folder, "data") });
  return () => kafka.stop();
}
