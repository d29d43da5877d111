import { readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Process, removeFolder, scratchFolder } from "../../../../test/servers/process.ts";
import { open } from "../../src/store/index.ts";
import { envelope, failure, keepsContract, opened } from "./contract.ts";

function settings(name = "state") {
  const parent = scratchFolder("file-store");
  onTestFinished(() => removeFolder(parent));
  return { kind: "file", timeout: "1m", file: { path: join(parent, name) } };
}

keepsContract("file", { history: false }, () => ({ store: settings() }));

test("a killed writer frees its lock, and leaves what it had acknowledged", async () => {
  const config = settings("too long for a socket ".repeat(6));
  const script = `
    import { Envelope, open } from ${JSON.stringify(new URL("../../src/store/index.ts", import.meta.url))};
    const store = await open(${JSON.stringify(config)});
    for (let seq = 1; ; seq++) {
      await store.put("k", seq, Envelope.create({ kind: "run", id: "r", instance: "a", seq, state: "x".repeat(1e5) }));
      console.log("process " + process.pid + " stored " + seq);
    }`;
  const holder = new Process(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script]);
  onTestFinished(async () => void (await holder.stop()));
  const [, name] = await holder.says(/(process \d+) stored 3/);
  await expect(open(config)).rejects.toMatchObject(failure("Io", `locked by ${name}`));
  await holder.stop();

  const record = await (await opened(config)).get("k");
  expect(record.seq).toBeGreaterThanOrEqual(Number(holder.output.match(/\d+(?=\n)/g).at(-1)));
  expect(record.state).toHaveLength(1e5);
  expect(readdirSync(join(config.file.path, "records"))).toHaveLength(1);
});

test("rivals never share the lock, and closing frees it", async () => {
  const config = settings();
  const results = await Promise.allSettled([open(config), open(config), open(config)]);
  const winners = results.filter(({ status }) => status === "fulfilled");
  expect(winners.length).toBeLessThanOrEqual(1);
  await winners[0]?.value.close();
  expect((await opened(config)).kind).toBe("file");
});

test("a record is private, stays in its folder, and is Corrupt once damaged", async () => {
  const config = settings();
  const store = await opened(config);
  await store.put("../../up", 1, envelope(1));
  expect(readdirSync(join(config.file.path, ".."))).toEqual(["state"]);
  const folder = join(config.file.path, "records");
  const path = join(folder, readdirSync(folder)[0]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  truncateSync(path, statSync(path).size - 5);
  await expect(store.get("../../up")).rejects.toMatchObject(failure("Corrupt", path));
  await store.close();
  writeFileSync(path, "");
  await expect(open(config)).rejects.toMatchObject(failure("Corrupt", path));
});
