import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OPERATION_NAMES, OPERATIONS } from "@statekeel/schemas";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { exportStore } from "../../apps/cli/src/archive/export.ts";
import { runImport } from "../../apps/cli/src/archive/import.ts";
import { BIN } from "../servers/statekeel.ts";
import { cli } from "../support/cli.ts";
import { contentsOf, fillWithEverything, UNLISTED } from "../support/contents.ts";
import { BACKENDS, deploy, EMBEDDED, prepare, SPLIT, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { openInProcess } from "../support/in-process.ts";

const linesOf = (path: string) => readFileSync(path, "utf8").trimEnd().split("\n");

/** What two exports of the same records share. */
const recordsIn = (path: string) =>
  linesOf(path)
    .map((line) =>
      line
        .replace(/,"sum":"\w+"}$/, "}")
        .replace(/"id":"[\w-]{22}",/, "")
        .replace(/"salt":"[\w-]+",/, ""),
    )
    .filter((line) => !/^\{"type":"(header|manifest|purged_task)"/.test(line))
    .sort();

async function ok(...args: string[]) {
  const { code, out, err } = await cli(args);
  if (code !== 0) throw new Error(`${args.join(" ")} exited with ${code}: ${err}`);
  return out;
}

test("the manual's backup restores on another back end and partition count, and survives a crash there", async () => {
  const [source, target] = await Promise.all([deploy(EMBEDDED), deploy(SPLIT)]);
  await fillWithEverything(source.http);
  const cwd = scratch("backup");
  const [, script] = /## Backup and restore.*?```sh\n(.*?)```/s.exec(readFileSync("docs/operations.md", "utf8"));
  const env = { ...process.env, OLD: source.http.url, NEW: target.http.url };
  execFileSync("bash", ["-ec", `statekeel() { "${process.execPath}" "${BIN}" "$@"; }\n${script}`], { cwd, env });
  await target.crash();
  expect(await contentsOf(target.http, UNLISTED)).toEqual(await contentsOf(source.http, UNLISTED));
  expect((await target.http.ok("calls.record", { call: { principal: "bob", request_id: "r101" } })).seq).toBe(22);
  expect((await target.http.call("calls.append", { call: { principal: "bob", seq: 3 } })).body.code).toBe("purged");

  const [first, second] = ["first", "second"].map((name) => join(cwd, name));
  await Promise.all([
    ok("export", "--url", source.http.url, first),
    ok("export", "--url", target.http.url, second),
  ]);
  expect(recordsIn(second)).toEqual(recordsIn(first));
  expect(readFileSync(first, "utf8")).not.toContain("PURGED");
  expect(statSync(first).mode & 0o077).toBe(0);
  const times = linesOf(first).flatMap((line) => (line.includes('"token"') ? JSON.parse(line).time : []));
  expect(times).toEqual(times.toSorted());
  expect(await cli(["import", "--url", target.http.url, first])).toMatchObject({
    code: 4,
    err: expect.stringContaining("must be empty"),
  });
  expect((await target.http.put("k", 1)).status).toBe(200);
});

test("any history, exported and imported, answers the same and exports the same", async () => {
  const name = fc.constantFrom("a/1/run/x", "a/1/cred/x", "b/2/run/é", "c");
  const small = fc.integer({ min: 1, max: 18 });
  const step = fc.oneof(
    {
      weight: 4,
      arbitrary: fc
        .tuple(name, small, fc.option(small))
        .map(([key, seq, state]) => ["state.put", { key, seq, state: { state } }]),
    },
    name.map((key) => ["state.delete", { key }]),
    fc
      .tuple(name, fc.constantFrom("working", "completed"), small)
      .map(([task_id, state, updated_at]) => ["tasks.put", { task: { task_id, state, updated_at } }]),
    {
      weight: 4,
      arbitrary: fc
        .tuple(name, small, small)
        .map(([task_id, seq, ts]) => ["events.append", { event: { task_id, seq, ts } }]),
    },
    {
      weight: 4,
      arbitrary: fc.tuple(name, small).map(([principal, ts]) => ["calls.record", { call: { principal, ts } }]),
    },
    fc.tuple(name, small).map(([principal, seq]) => ["calls.append", { call: { principal, seq, ts: 9 } }]),
    fc.constantFrom(
      ["state.purge", { prefix: "a" }],
      ["tasks.purge", { before: 9, orphans: true }],
      ["calls.purge", { before: 9 }],
    ),
  );
  vi.spyOn(console, "log").mockImplementation(() => {});
  const names = ["a/1/run/x", "a/1/cred/x", "b/2/run/é", "c"];
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 90 }), async (steps) => {
      const [source, target] = await Promise.all(
        [2, 3].map((partitions) => openInProcess(scratch("data"), partitions)),
      );
      for (const [operation, body] of steps) await source.http.call(operation, body);
      const [first, second] = ["first", "second"].map((file) => join(scratch("export"), file));
      await exportStore(first, { url: source.http.url });
      await runImport(first, { url: target.http.url });
      await exportStore(second, { url: target.http.url });
      expect(recordsIn(second)).toEqual(recordsIn(first));
      expect(await contentsOf(target.http, names)).toEqual(await contentsOf(source.http, names));
      await Promise.all([source.close(), target.close()]);
    }),
    { seed: 8, numRuns: 20, endOnFailure: true },
  );
});

test("one agent is restored into a live store, and until then answers 503 through a crash", async () => {
  const [source, target] = await Promise.all([deploy(EMBEDDED), deploy(BACKENDS[1])]);
  await fillWithEverything(source.http);
  const file = join(scratch("export"), "agent.ndjson");
  await ok("export", "--url", source.http.url, "--prefix", "p/a1", "--principal", "alice", file);
  expect(readFileSync(file, "utf8")).not.toMatch(/bob|p\/a10/);
  const { http } = target;
  await http.ok("tasks.put", { task: { task_id: "other", principal: "carol" } });

  const lines = linesOf(file);
  const id = JSON.parse(lines.at(-1)).sum;
  expect((await http.send("POST", `/v1/import/begin?id=${id}&prefix=p/a1&principal=alice&largest=0`)).status).toBe(
    200,
  );
  expect((await http.send("POST", `/v1/import/lines?id=${id}&first=1`, lines.slice(0, 10).join("\n"))).status).toBe(
    200,
  );
  await target.crash();

  const key = "p/a1/run/1";
  const covered = {
    "state.put": { key, seq: 99, state: { state: 1 } },
    "state.patch": { key, patch: [] },
    "state.commit": { ops: [{ op: "delete", key }] },
    "state.list": { prefix: "p/" },
    "state.purge": { prefix: "p" },
    "tasks.put": { task: { task_id: "t1", principal: "alice" } },
    "events.append": { event: { task_id: "t1", principal: "alice", seq: 9 } },
    "calls.append": { call: { principal: "alice", seq: 99 } },
    "calls.record": { call: { principal: "alice" } },
  };
  const fields = { key, task_id: "t1", principal: "alice", before: 1 };
  for (const name of OPERATION_NAMES.filter((name) => !/^(store|purges)\.|batch/.test(name))) {
    const body =
      covered[name] ??
      Object.fromEntries(Object.entries(fields).filter(([field]) => field in OPERATIONS[name].input.shape));
    expect([name, (await http.call(name, body)).status]).toEqual([name, 503]);
  }
  expect((await http.ok("state.batch", { ops: [{ op: "get", key }] })).results[0].code).toBe("unavailable");
  expect((await cli(["export", "--url", http.url, `${file}.2`])).code).toBe(6);
  expect([
    (await http.put("p/a10/run/1", 1)).status,
    (await http.call("tasks.get", { task_id: "other" })).status,
  ]).toEqual([200, 200]);

  expect(await ok("import", "--url", http.url, file)).toContain("Resumed");
  const [restored, original] = await Promise.all([contentsOf(http), contentsOf(source.http)]);
  for (const part of [`key ${key}`, "task t1", "calls alice"]) expect(restored[part]).toEqual(original[part]);
});

test("an export holds nothing of what was purged while it ran", async () => {
  const { http } = await deploy(EMBEDDED);
  await http.put("p/PURGED/run/1", 1);
  await http.put("p/a/cred/1", 1, "PURGED");
  // Unrelated values, so that the log is as long as the export.
  for (const seq of range(60, 1)) await http.put("p/a/run/1", seq, randomBytes(250_000).toString("hex"));
  await http.put("p/PURGED/run/1", 2);

  // The store cannot read on while nobody takes its answer.
  const relay = createServer(async (request, response) => {
    const { body } = await fetch(http.url + request.url);
    let passed = 0;
    for await (const chunk of body) {
      if (passed < 1e6 && passed + chunk.length >= 1e6)
        await Promise.all([http.ok("state.purge", { prefix: "p/PURGED" }), http.put("p/a/cred/1", 2)]);
      passed += chunk.length;
      response.write(chunk);
    }
    response.end();
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const file = join(scratch("export"), "export.ndjson");
  await ok("export", "--url", `http://127.0.0.1:${relay.address().port}`, file);
  const text = readFileSync(file, "utf8");
  expect([text.includes("PURGED"), text.includes("p/a/cred/1@2")]).toEqual([false, true]);
  expect(await ok("verify", file)).toContain("61 versions");
});

test("agentd's own folder joins a store", async () => {
  const { http } = await deploy(EMBEDDED);
  const root = scratch("agentd");
  const files = {
    "manifest/agent.json": '{"seq":4,"state":{"n":1.0}}',
    "run/a%2Eb/%C3%A9.json": '{"seq":2,"state":1}',
    "run/x.tmp": "{",
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, "agentd/a1", name)), { recursive: true });
    writeFileSync(join(root, "agentd/a1", name), text);
  }
  await ok("import", "--from", "agentd", root, "--url", http.url);
  expect((await http.ok("state.list", {})).keys).toEqual([
    { key: "agentd/a1/manifest/agent", seq: 4 },
    { key: "agentd/a1/run/a.b/é", seq: 2 },
  ]);
  expect((await http.call("state.get", { key: "agentd/a1/manifest/agent" })).text).toBe(
    files["manifest/agent.json"],
  );
});

test.each(BACKENDS)("a replay answers as the store did, less what was purged since: $name", async (shape) => {
  const { http } = await deploy(shape);
  await fillWithEverything(http);
  const then = await contentsOf(http, UNLISTED);
  const until = new Date().toISOString();
  await sleep(5);
  await http.put("p/a1/run/1", 21);
  await http.ok("tasks.put", { task: { task_id: "t1" } });
  for (const ts of [200, 200, 1]) await http.ok("calls.record", { call: { principal: "alice", ts } });
  await http.ok("calls.purge", { before: 101 });
  await http.ok("state.purge", { prefix: "p/a10" });

  const past = await prepare(EMBEDDED);
  await ok("replay", "--url", http.url, "--until", until, "--into", past.folder);
  expect(readFileSync(join(past.folder, "log.mdb"), "latin1")).not.toMatch(/PURGED|p\/a10/);
  await past.start();
  const replayed = await contentsOf(past.http, UNLISTED);
  for (const part of ["key p/a1/run/1", "key p/a1/run/large", "key p/a1/inbox/1", "tasks", "task t1"])
    expect(replayed[part]).toEqual(then[part]);
  expect(replayed["key p/a10/run/1"]).toBeUndefined();
  expect(replayed["calls alice"][1]).toEqual({ ok: true, count: 4, purged: 21 });
  await past.crash();
  expect(await contentsOf(past.http, UNLISTED)).toEqual(replayed);
  expect((await cli(["replay", "--url", http.url, "--until", until, "--into", past.folder])).err).toContain(
    "not empty",
  );
});
