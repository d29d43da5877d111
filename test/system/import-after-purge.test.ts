import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { exportStore } from "../../apps/cli/src/archive/export.ts";
import { runImport } from "../../apps/cli/src/archive/import.ts";
import { CALL, chainOf } from "../support/chains.ts";
import { scratch } from "../support/deployment.ts";
import { openInProcess } from "../support/in-process.ts";
import { serveTenant } from "../support/model/index.ts";

/** What purged records had settled must outlast an export, which no longer holds them. */

async function open(partitions: number) {
  const store = await openInProcess(scratch("store"), partitions);
  const tenant = await serveTenant(store);
  onTestFinished(async () => {
    await tenant.close();
    await store.close();
  });
  return { http: store.http, alice: tenant.http };
}

async function copyOf({ http }, partitions: number) {
  const path = join(scratch("export"), "export.ndjson");
  await exportStore(path, { url: http.url });
  const copy = await open(partitions);
  await runImport(path, { url: copy.http.url });
  return copy;
}

test("wholly purged chains verify the same after two imports, and go on from their heads", async () => {
  const source = await open(1);
  const calls = chainOf({ ...CALL, principal: "alice" }, [1, 2, 3]);
  for (const call of [...calls, "purge", ...calls, "purge", ...calls, "purge"]) {
    if (call === "purge") await source.http.ok("calls.purge", { before: 9 });
    else await source.http.ok("calls.append", { call });
  }
  for (const event of chainOf({ task_id: "t" }, [1, 2])) await source.http.ok("events.append", { event });
  await source.http.ok("tasks.purge", { before: 9, orphans: true });

  // The copy between them is never asked, so it never learns the chains' names.
  for (const { http } of [await copyOf(await copyOf(source, 2), 3), source]) {
    expect(await http.ok("events.verify", { task_id: "t" })).toEqual({ ok: true, count: 0, purged: 2 });
    expect(await http.ok("calls.verify", { principal: "alice" })).toEqual({
      ok: true,
      count: 0,
      purged: 3,
      restarts: 2,
    });
    expect(await http.ok("calls.record", { call: { principal: "alice" } })).toMatchObject({
      seq: 4,
      prev_hash: calls[2].hash,
    });
  }
});

test("a task keeps its owner through an import when its first record is purged", async () => {
  const source = await open(1);
  await source.http.ok("events.append", { event: { task_id: "t", seq: 1, ts: 1, principal: "alice" } });
  await source.http.ok("events.append", { event: { task_id: "t", seq: 2, ts: 5 } });
  await source.http.ok("tasks.purge", { before: 2, orphans: true });
  await source.http.ok("tasks.put", { task: { task_id: "t", principal: "alice" } });

  const stores = [source, await copyOf(source, 1)];
  const answers = await Promise.all(stores.map(({ alice }) => alice.call("tasks.get", { task_id: "t" })));
  expect(answers.map(({ status }) => status)).toEqual([200, 200]);
});

test("a repeated call gets the same answer after an import when the first with its id is purged", async () => {
  const source = await open(1);
  const call = { principal: "alice", request_id: "r" };
  for (const seq of [1, 2]) await source.http.ok("calls.append", { call: { ...call, seq, ts: seq } });
  await source.http.ok("calls.purge", { before: 2 });
  const first = await source.http.ok("calls.record", { call });

  const copy = await copyOf(source, 1);
  expect(await copy.http.ok("calls.record", { call })).toEqual(first);
});
