import { messageOf } from "@statekeel/base";
import { createLogger } from "@statekeel/server/logger";
import { type OpenStorage, openStorage } from "@statekeel/server/storage";
import type { Command } from "commander";
import { locateStore } from "../location.ts";
import type { StoreOptions } from "../options.ts";
import { check } from "./check.ts";
import { rebuild } from "./rebuild.ts";
import { status } from "./status.ts";

/** Unlike a server, a command does not wait for ever for Kafka or Redis. */
const CONNECT_MS = 10_000;

const TOOLS = { status, check, rebuild } satisfies Record<
  string,
  (storage: OpenStorage, json: boolean) => Promise<number>
>;

/** Runs a command that works on the log and the views directly. Returns the exit code. */
export async function runTool(name: keyof typeof TOOLS, command: Command): Promise<number> {
  const options = command.opts<StoreOptions & { json?: boolean }>();
  const logger = await createLogger(options.logLevel, 2);
  const signal = AbortSignal.timeout(CONNECT_MS);
  try {
    const storage = await openStorage(locateStore(options), { logger, signal, existing: true });
    return await TOOLS[name](storage, options.json ?? false).finally(storage.close);
  } catch (error) {
    const reason =
      error === signal.reason ? "a back end did not answer, as the lines above say." : messageOf(error);
    process.stderr.write(`statekeel ${name} failed: ${reason}\n`);
    return 2;
  }
}
