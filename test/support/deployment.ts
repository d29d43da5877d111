import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { inject, onTestFinished } from "vitest";
import { freePort, removeFolder, scratchFolder } from "../servers/process.ts";
import { type RedisServer, startRedis } from "../servers/redis.ts";
import { overriding, Server } from "../servers/statekeel.ts";
import { Http } from "./http.ts";

export interface Shape {
  backend: "embedded" | "kafka";
  partitions?: number;
  /** One process for each role. */
  split?: boolean;
  flags?: string[];
}

export const EMBEDDED: Shape = { backend: "embedded" };
export const KAFKA: Shape = { backend: "kafka" };
export const SPLIT: Shape = { backend: "kafka", partitions: 3, split: true };

export const BACKENDS = [
  { name: "embedded", ...EMBEDDED, partitions: 2 },
  { name: "Kafka and Redis", ...KAFKA, partitions: 2 },
];

export const SHAPES = [
  { name: "embedded, one partition", ...EMBEDDED },
  { name: "embedded, four partitions", ...EMBEDDED, partitions: 4 },
  { name: "Kafka, one partition", ...KAFKA },
  { name: "Kafka, three partitions, a process for each role", ...SPLIT },
];

export function scratch(purpose: string): string {
  const folder = scratchFolder(purpose);
  onTestFinished(() => removeFolder(folder));
  return folder;
}

/** A store that belongs to one test, and ends with it. */
export class Deployment {
  readonly namespace = `t${randomBytes(6).toString("hex")}`;
  readonly folder = scratch("data");
  readonly servers: Server[] = [];
  redis!: RedisServer;
  http!: Http;

  constructor(readonly shape: Shape) {}

  /** The flags that say where the store is. */
  get flags(): string[] {
    return this.shape.backend === "embedded"
      ? ["--data", this.folder]
      : ["--kafka", inject("kafka").address, "--redis", this.redis.url, "--namespace", this.namespace];
  }

  /** Another process of this store, not yet started. */
  async server(...flags: string[]): Promise<Server> {
    const { partitions, flags: common = [] } = this.shape;
    const count = partitions ? ["--partitions", String(partitions)] : [];
    const server = new Server(await freePort(), overriding([...this.flags, ...count, ...common], flags));
    onTestFinished(async () => void (await server.stop()));
    return server;
  }

  async start(): Promise<void> {
    await Promise.all(this.servers.map((server) => server.start()));
  }

  async kill(): Promise<void> {
    await Promise.all(this.servers.map((server) => server.stop()));
  }

  /** Kills every process, loses every view, and starts new processes on the log alone. */
  async crash(): Promise<void> {
    await this.kill();
    if (this.redis) {
      await this.redis.kill();
      await this.redis.start();
    } else {
      for (const file of ["views.mdb", "views.mdb-lock"]) rmSync(join(this.folder, file));
    }
    await this.start();
  }
}

/** Sets a store up without starting its processes. */
export async function prepare(shape: Shape): Promise<Deployment> {
  const deployment = new Deployment(shape);
  if (shape.backend === "kafka") {
    deployment.redis = await startRedis();
    onTestFinished(() => deployment.redis.stop());
  }
  const roles = shape.split ? ["api", "writer", "projector"].map((role) => ["--role", role]) : [[]];
  for (const role of roles) deployment.servers.push(await deployment.server(...role));
  deployment.http = new Http(deployment.servers[0].url);
  return deployment;
}

export async function deploy(shape: Shape): Promise<Deployment> {
  const deployment = await prepare(shape);
  await deployment.start();
  return deployment;
}
