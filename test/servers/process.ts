import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** A child process whose output is kept, and that does not outlive this one. */
export class Process {
  readonly child: ChildProcess;
  readonly exited: Promise<number | null>;
  output = "";

  constructor(command: string, args: string[], options: SpawnOptions = {}) {
    this.child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
    running.add(this.child);
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk) => {
        this.output = (this.output + chunk).slice(-200_000);
      });
    }
    this.exited = once(this.child, "close").then(([code]) => {
      running.delete(this.child);
      return code;
    });
  }

  get alive(): boolean {
    return running.has(this.child);
  }

  /** Waits for a condition, and fails with the process's output if it exits first. */
  until<T>(what: string, check: () => T | Promise<T>, timeoutMs = 60_000): Promise<NonNullable<T>> {
    return until(
      () => `${what}. Output:\n${this.output.slice(-4000)}`,
      async () => {
        const { alive } = this;
        const result = await check();
        if (!result && !alive) throw new Error(`the process exited before ${what}:\n${this.output.slice(-4000)}`);
        return result;
      },
      timeoutMs,
    );
  }

  says(pattern: RegExp): Promise<RegExpExecArray> {
    return this.until(`it said ${pattern}`, () => pattern.exec(this.output));
  }

  stop(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.child.kill(signal);
    return this.exited;
  }
}

export async function until<T>(what: string | (() => string), check: () => T | Promise<T>, timeoutMs = 60_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(15)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`gave up waiting until ${typeof what === "string" ? what : what()}`);
}

export function accepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1");
    socket.once("error", () => resolve(false));
    socket.once("connect", () => {
      socket.destroy();
      resolve(true);
    });
  });
}

/**
 * Ports come from below the ephemeral range, so that one stays free while its server restarts, and
 * each test worker has a block of its own.
 */
const PORTS_PER_WORKER = 2000;
let portTurn = Math.floor(Math.random() * PORTS_PER_WORKER);

export async function freePort(): Promise<number> {
  for (;;) {
    const port =
      12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 10) * PORTS_PER_WORKER + (portTurn++ % PORTS_PER_WORKER);
    const probe = createServer().listen(port, "127.0.0.1");
    try {
      await once(probe, "listening");
      await once(probe.close(), "close");
      return port;
    } catch {
      // Taken: try the next.
    }
  }
}

export function scratchFolder(purpose: string): string {
  return mkdtempSync(join(tmpdir(), `statekeel-${purpose}-`));
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
}
