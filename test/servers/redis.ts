import { Redis } from "ioredis";
import { freePort, Process, removeFolder, scratchFolder } from "./process.ts";
import { ensure, majorOf } from "./programs.ts";

let program: string | undefined;

export function redisProgram(): string {
  const suits = (path: string) => majorOf(path) >= 7;
  program ??= ensure({ name: "redis-server", conda: "redis-server>=7", brew: "redis", apt: "redis-server", suits });
  return program;
}

/** A real Redis on loopback. It saves nothing unless told to. */
export class RedisServer {
  readonly folder = scratchFolder("redis");
  process: Process | undefined;

  constructor(
    readonly port: number,
    private readonly flags: string[] = [],
  ) {}

  get url(): string {
    return `redis://127.0.0.1:${this.port}`;
  }

  async start(): Promise<this> {
    const place = ["--bind", "127.0.0.1", "--port", String(this.port), "--dir", this.folder];
    this.process = new Process(redisProgram(), [...place, "--save", "", "--rdbcompression", "no", ...this.flags]);
    await this.process.says(/Ready to accept/i);
    return this;
  }

  async call(command: string, ...args: (string | number)[]): Promise<unknown> {
    const client = new Redis(this.url, { retryStrategy: null });
    try {
      return await client.call(command, ...args);
    } finally {
      client.disconnect();
    }
  }

  async kill(): Promise<void> {
    await this.process?.stop();
  }

  async stop(): Promise<void> {
    await this.kill();
    removeFolder(this.folder);
  }
}

export async function startRedis(flags?: string[]): Promise<RedisServer> {
  return new RedisServer(await freePort(), flags).start();
}
