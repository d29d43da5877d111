import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { chainOf } from "../support/chains.ts";
import { cli } from "../support/cli.ts";
import { BACKENDS, deploy, EMBEDDED, prepare, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";

const fileNamed = (name: string) => join(scratch("audit"), name);

async function ok(...args: string[]) {
  const { code, out, err } = await cli(args);
  if (code !== 0) throw new Error(`${args.join(" ")} exited with ${code}: ${err}`);
  return out;
}

async function exported({ url }, ...flags: string[]) {
  const file = fileNamed("export.ndjson");
  await ok("export", "--url", url, ...flags, file);
  return file;
}

async function attested({ url }, ...flags: string[]) {
  const [key, file] = [fileNamed("key"), fileNamed("attestation")];
  await ok("keygen", key);
  await ok("attest", "--url", url, "--key", key, ...flags, file);
  return file;
}

async function append(http, fields, times: number[]) {
  const chain = chainOf(fields, times);
  for (const record of chain)
    await ("task_id" in fields
      ? http.ok("events.append", { event: record })
      : http.ok("calls.append", { call: record }));
  return chain;
}

test.each(BACKENDS)("a wholly purged chain begins again at seq 1, and says so: $name", async (shape) => {
  const store = await deploy(shape);
  const { http } = store;
  const verify = (of = http) => of.ok("calls.verify", { principal: "p" });
  const [first] = chainOf({ principal: "p", tool: "again" }, [1]);
  const old = await append(http, { principal: "p" }, range(20, 1));
  const before = await attested(http);
  await http.ok("calls.purge", { before: 20 });
  expect((await http.call("calls.append", { call: first })).body.code).toBe("purged");
  await http.ok("calls.purge", { before: 21 });
  expect((await http.call("calls.append", { call: old[1] })).body.code).toBe("purged");
  const until = new Date().toISOString();
  await sleep(5);

  const calls = await append(http, { principal: "p", tool: "again" }, range(19, 1));
  const after = await attested(http);
  await http.ok("calls.purge", { before: 3 });
  await store.crash();
  expect(await verify()).toEqual({ ok: true, count: 17, purged: 2, restarts: 1 });
  expect((await http.ok("calls.list", { principal: "p" })).calls).toEqual(calls.slice(2));

  const file = await exported(http);
  expect(await ok("verify", file, "--against", before)).toContain("0 are here and 1 were purged");
  expect(await ok("verify", file, "--against", after)).toContain("1 are here and 0 were purged");
  const [copy, past, forged] = await Promise.all([deploy(EMBEDDED), prepare(EMBEDDED), deploy(EMBEDDED)]);
  await ok("import", "--url", copy.http.url, file);
  expect(await verify(copy.http)).toEqual(await verify());
  await ok("replay", "--url", http.url, "--until", until, "--into", past.folder);
  await past.start();
  expect(await verify(past.http)).toEqual({ ok: true, count: 0, purged: 20 });

  // The long chain that was purged does not excuse a rewrite of the short one that followed it.
  await append(forged.http, { principal: "p" }, range(20, 1));
  await forged.http.ok("calls.purge", { before: 21 });
  await append(forged.http, { principal: "p", tool: "forged" }, range(19, 1));
  expect(await cli(["verify", await exported(forged.http), "--against", after])).toMatchObject({
    code: 1,
    err: expect.stringContaining("rewritten"),
  });
});

test("what a purge left of a chain goes through two imports, and attestations pass after each", async () => {
  const stores = await Promise.all(
    [EMBEDDED, { ...BACKENDS[1], partitions: 3 }, { ...EMBEDDED, partitions: 2 }].map(deploy),
  );
  const [{ http }] = stores;
  const heads = {};
  for (const principal of ["ann", "bob", "eve"])
    heads[principal] = (await append(http, { principal }, range(40, 1))).at(-1);
  const orphans = chainOf({ task_id: "orphan", principal: "ann" }, [1, 2, 500]);
  await append(http, { task_id: "orphan", principal: "ann" }, [1, 2]);
  await append(http, { task_id: "task", principal: "ann" }, [1]);
  await http.ok("tasks.put", { task: { task_id: "task", principal: "ann", state: "failed", updated_at: 1 } });
  const [ofAll, ofAnn] = [await attested(http), await attested(http, "--principal", "ann")];
  await http.ok("calls.purge", { before: 99 });
  await http.ok("tasks.purge", { before: 99, orphans: true });
  const ofNameless = await attested(http);

  for (const [at, principal] of ["ann", "bob"].entries()) {
    const [source, target] = [stores[at].http, stores[at + 1].http];
    await ok("import", "--url", target.url, await exported(source));
    await stores[at + 1].crash();
    expect(await ok("verify", await exported(target), "--against", ofAll)).toContain(
      "0 are here and 5 were purged",
    );
    expect(await ok("verify", await exported(target), "--against", ofNameless)).toContain(
      "0 are here and 4 were purged",
    );
    await ok("verify", await exported(target, "--principal", "ann"), "--against", ofAnn);
    expect(await target.ok("calls.record", { call: { principal } })).toMatchObject({
      seq: 41,
      prev_hash: heads[principal].hash,
    });
    expect(await target.ok("calls.verify", { principal })).toEqual({ ok: true, count: 1, purged: 40 });
  }

  const last = stores[2].http;
  expect(await last.ok("calls.verify", { principal: "eve" })).toEqual({ ok: true, count: 0, purged: 40 });
  await append(last, { principal: "eve", tool: "again" }, [500]);
  expect(await last.ok("calls.verify", { principal: "eve" })).toEqual({ ok: true, count: 1, restarts: 1 });
  await last.ok("events.append", { event: orphans[2] });
  expect(await last.ok("events.verify", { task_id: "orphan" })).toEqual({ ok: true, count: 1, purged: 2 });
  expect(await ok("verify", await exported(last), "--against", ofAll)).toContain("5 were purged");
});
