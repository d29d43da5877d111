import { fileURLToPath } from "node:url";
import { freePort, Process } from "./process.ts";

export const BIN = fileURLToPath(new URL("../../dist/statekeel.js", import.meta.url));

/** Runs the built command, with no `STATEKEEL_*` variables but those given. */
export function statekeel(args: string[], env: Record<string, string> = {}, bin = BIN): Process {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("STATEKEEL_"));
  return new Process(process.execPath, [bin, ...args], { env: { ...Object.fromEntries(inherited), ...env } });
}

/** Pairs of flag and value, where `own` takes the place of the same flags in `usual`: the command refuses repeats. */
export function overriding(usual: string[], own: string[]): string[] {
  return [...usual.filter((_, at) => !own.includes(usual[at - (at % 2)])), ...own];
}

/** One `statekeel serve`, which keeps its port across restarts. */
export class Server {
  process!: Process;

  constructor(
    readonly port: number,
    public flags: string[],
    readonly env: Record<string, string> = {},
    readonly bin = BIN,
  ) {}

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  launch(): this {
    this.process = statekeel(
      ["serve", ...overriding(["--port", String(this.port)], this.flags)],
      this.env,
      this.bin,
    );
    return this;
  }

  async start(): Promise<this> {
    await this.launch().process.says(/ready at/);
    return this;
  }

  async stop(signal?: NodeJS.Signals): Promise<number | null> {
    return this.process?.stop(signal);
  }
}

export async function startServer(flags: string[], env?: Record<string, string>, bin = BIN): Promise<Server> {
  return new Server(await freePort(), flags, env, bin).start();
}
