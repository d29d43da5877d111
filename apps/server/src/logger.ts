import { isatty } from "node:tty";
import type { Logger } from "@statekeel/base";
import { pino } from "pino";

/** Lines for people on a terminal, and JSON for everything else. Writes are synchronous, so none is lost at exit. */
export async function createLogger(level: string, descriptor: 1 | 2 = 1): Promise<Logger> {
  if (isatty(descriptor)) {
    const { default: pretty } = await import("pino-pretty");
    return pino(
      { level },
      pretty({
        destination: descriptor,
        sync: true,
        singleLine: true,
        ignore: "pid,hostname,url",
        translateTime: "SYS:HH:MM:ss",
      }),
    );
  }
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino(
    { level, formatters, timestamp: pino.stdTimeFunctions.isoTime },
    pino.destination({ dest: descriptor, sync: true }),
  );
}
