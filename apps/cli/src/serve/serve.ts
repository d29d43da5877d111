import { messageOf } from "@statekeel/base";
import { runUntilStopped } from "@statekeel/server/serve";
import type { Command } from "commander";
import { serverConfig } from "./config.ts";

export function serve(command: Command, version: string): Promise<number> {
  try {
    return runUntilStopped(serverConfig(command.opts(), version));
  } catch (error) {
    return command.error(`error: ${messageOf(error)}`);
  }
}
