import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import type { Process } from "../test/servers/process.ts";

/** One user of a system, who does one operation after another. */
export interface User {
  /** How many operations a step holds, if not one. */
  weight?: number;
  step(): Promise<unknown>;
  /** Throws unless the latest that this user had acknowledged reads back. */
  verify(): Promise<void>;
  close?(): void;
}

export interface Sample {
  perSecond: number;
  p50Ms: number;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function drive(users: User[], seconds: number): Promise<Sample> {
  const times: number[] = [];
  const start = performance.now();
  const work = async (user: User) => {
    for (let now = start; now < start + seconds * 1000; ) {
      await user.step();
      const before = now;
      now = performance.now();
      times.push(now - before);
    }
  };
  await Promise.all(users.map(work));
  const perSecond = (times.length * (users[0].weight ?? 1) * 1000) / (performance.now() - start);
  times.sort((a, b) => a - b);
  return { perSecond, p50Ms: times[times.length >> 1] };
}

export interface Pace {
  rounds: number;
  seconds: number;
}

export function paceAndArguments(): { pace: Pace; positionals: string[]; chart: string | undefined } {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: { type: "string", default: "5" },
      seconds: { type: "string", default: "2" },
      chart: { type: "string" },
    },
  });
  return {
    pace: { rounds: Number(values.rounds), seconds: Number(values.seconds) },
    positionals,
    chart: values.chart,
  };
}

/** Warms each contestant up, times them in turns so that all meet the same noise, and takes medians. */
export async function compare(
  contestants: Record<string, User[]>,
  { rounds, seconds }: Pace,
): Promise<Record<string, Sample>> {
  const entries = Object.entries(contestants).map(([name, users]) => ({ name, users, samples: [] as Sample[] }));
  for (let round = 0; round <= rounds; round++) {
    for (const { users, samples } of round % 2 ? entries.toReversed() : entries) {
      const sample = await drive(users, seconds);
      if (round > 0) samples.push(sample);
    }
  }
  for (const { users } of entries) {
    await Promise.all(users.map((user) => user.verify()));
    for (const user of users) user.close?.();
  }
  const summary = (samples: Sample[]): Sample => ({
    perSecond: median(samples.map(({ perSecond }) => perSecond)),
    p50Ms: median(samples.map(({ p50Ms }) => p50Ms)),
  });
  return Object.fromEntries(entries.map(({ name, samples }) => [name, summary(samples)]));
}

/** A line of the kernel's account of a process, such as VmHWM. It is 0 off Linux, and once the process has gone. */
export function memoryMb({ child }: Process, field: string): number {
  try {
    return (
      Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1] ?? 0) /
      1024
    );
  } catch {
    return 0;
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The CPU time that a process has used, in hundredths of a second. It is 0 off Linux. */
export function cpuTicks({ child }: Process): number {
  if (process.platform !== "linux") return 0;
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1].split(" ");
  return Number(fields[11]) + Number(fields[12]);
}
