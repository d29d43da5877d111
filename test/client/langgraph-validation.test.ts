import { randomUUID } from "node:crypto";
import { deltaChannelHistoryTests, validate } from "@langchain/langgraph-checkpoint-validation";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { Statekeel } from "../../clients/typescript/src/index.ts";
import { StatekeelSaver } from "../../clients/typescript/src/langgraph/index.ts";
import { removeFolder, scratchFolder } from "../servers/process.ts";
import { startServer } from "../servers/statekeel.ts";

// LangGraph's suite expects these as globals.
Object.assign(globalThis, { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it });

let client: Statekeel;

beforeAll(async () => {
  const folder = scratchFolder("data");
  const server = await startServer(["--data", folder, "--partitions", "2"]);
  client = new Statekeel({ url: server.url });
  return async () => {
    await client.close();
    await server.stop();
    removeFolder(folder);
  };
});

const initializer = {
  checkpointerName: "StatekeelSaver",
  createCheckpointer: () => new StatekeelSaver({ client, prefix: randomUUID() }),
};

validate(initializer);
deltaChannelHistoryTests(initializer);
