import { type ReplayOptions, replayStore } from "@statekeel/archive/replay";
import { counted } from "@statekeel/base";
import type { RemoteOptions } from "../remote/commands.ts";
import { printable } from "../terminal.ts";
import { remoteOf } from "./describe.ts";

export async function replay(options: RemoteOptions & ReplayOptions): Promise<void> {
  const { until, into } = options;
  process.umask(0o077);
  const { count, remarks } = await replayStore(remoteOf(options), options);
  const done = `Replayed ${counted(count, "record")} up to ${new Date(until).toISOString()}. To query them: statekeel serve --port 0 --data ${into}`;
  console.log([done, ...remarks].map(printable).join("\n"));
}
