import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Statekeel } from "@statekeel/client/core";
import { runUntilStopped } from "@statekeel/server/serve";
import { serverConfig } from "../serve/config.ts";
import { Fleet } from "./fleet.ts";

/** Runs until SIGTERM or SIGINT, and leaves nothing behind. */
export async function demo(port: number, version: string): Promise<number> {
  const data = mkdtempSync(join(tmpdir(), "statekeel-demo-"));
  const options = {
    port,
    host: "127.0.0.1",
    data,
    logLevel: "warn",
    kafkaFlush: true,
    clientTimeout: 30_000,
    eraseWithin: 86_400_000,
  };
  const simulate = async (url: string, stop: AbortSignal): Promise<void> => {
    const fleet = new Fleet(new Statekeel({ url, attempts: 1 }));
    await fleet.makeUpPast();
    console.log(
      `A simulated fleet is at work in a temporary store. Nothing in it is real.\n\n  ${url}/console\n\nCtrl-C stops it, and deletes the store.`,
    );
    await fleet.work(stop);
  };
  try {
    return await runUntilStopped(serverConfig(options, version), simulate);
  } finally {
    rmSync(data, { recursive: true, force: true });
  }
}
