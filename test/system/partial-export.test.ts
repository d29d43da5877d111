import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chainOf } from "../support/chains.ts";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED, prepare, scratch } from "../support/deployment.ts";
import { deployGuarded } from "../support/tokens.ts";

async function exportOf({ url }, ...flags: string[]) {
  const file = join(scratch("export"), "export.ndjson");
  const { code, out, err } = await cli(["export", "--url", url, ...flags, file]);
  const text = existsSync(file) ? readFileSync(file, "utf8") : undefined;
  return {
    file,
    code,
    said: out + err,
    text,
    lines: text
      ?.trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  };
}

test("a part of the store leaves its credentials out, and says how many, unless asked for them", async () => {
  const { http } = await deploy({ ...EMBEDDED, flags: ["--latest-only", "vault"] });
  await http.put("p/a/run/1", 1);
  for (const key of ["p/a/cred/1", "p/a/vault/1"]) await http.put(key, 1, "SECRET");
  await http.ok("state.put", { key: "p/a/x/cred/1", seq: 1, state: { kind: "cred", state: "SECRET" } });
  const secretsIn = ({ text }) => text.split("SECRET").length - 1;

  const part = await exportOf(http, "--prefix", "p/a");
  expect([secretsIn(part), part.said]).toEqual([0, expect.stringContaining("Left out 3 credentials")]);
  expect([
    secretsIn(await exportOf(http, "--prefix", "p/a", "--credentials")),
    secretsIn(await exportOf(http)),
  ]).toEqual([3, 3]);
  const { folder } = await prepare(EMBEDDED);
  expect(
    (await cli(["replay", "--url", http.url, "--until", "now", "--prefix", "p", "--into", folder])).out,
  ).toContain("Left out 3");
  expect(readFileSync(join(folder, "log.mdb")).includes("SECRET")).toBe(false);
});

test("a tenant's export has neither the store's salt nor any trace of another's purged task", async () => {
  const { http } = await deploy(EMBEDDED);
  for (const principal of ["ann", "bob"]) {
    await http.ok("tasks.put", { task: { task_id: `${principal}'s`, principal, state: "failed", updated_at: 1 } });
    await http.ok("events.append", { event: { task_id: `${principal}'s orphan`, principal, seq: 1, ts: 1 } });
    await http.ok("calls.record", { call: { principal, ts: 1 } });
  }
  await http.ok("tasks.purge", { before: 2, orphans: true });
  await http.ok("calls.purge", { before: 2 });
  const [whole, part] = [await exportOf(http), await exportOf(http, "--principal", "ann")];
  const idIn = ({ lines }, name) => hash("sha256", lines[0].salt + name, "base64url").slice(0, 22);
  const idsIn = ({ lines }) => [...new Set(lines.flatMap(({ id }) => id ?? []))].sort();
  expect(part.text).not.toContain(whole.lines[0].salt);
  expect(idsIn(whole)).toContain(idIn(whole, "bob's"));
  expect(idsIn(part)).toEqual(["ann", "ann's", "ann's orphan"].map((name) => idIn(part, name)).sort());
});

test("prefixes and principals add up, through an import and a replay, and each task keeps its owner", async () => {
  const [{ http }, target] = await Promise.all([deploy(EMBEDDED), deployGuarded({ ...EMBEDDED, partitions: 3 })]);
  for (const name of ["a", "b,&=", "c"]) {
    await http.put(`p/${name}/run/1`, 1);
    await http.ok("calls.record", { call: { principal: name } });
    for (const event of chainOf({ task_id: name, principal: name }, [1])) await http.ok("events.append", { event });
    await http.ok("tasks.put", { task: { task_id: name, principal: "c" } });
  }
  await http.ok("tasks.put", { task: { task_id: "b's", principal: "b,&=" } });
  const flags = ["--prefix", "p/a", "--prefix", "p/b,&=", "--principal", "a", "--principal", "b,&="];
  const { file } = await exportOf(http, ...flags);
  expect((await cli(["verify", file])).code).toBe(0);
  await target.root.put("p/c/run/2", 1);
  expect((await cli(["import", "--url", target.root.url, "--token", target.secret, file])).code).toBe(0);
  const past = await prepare(EMBEDDED);
  await cli(["replay", "--url", http.url, "--until", "now", "--into", past.folder, ...flags]);
  await past.start();

  for (const copy of [target.root, past.http]) {
    expect((await copy.ok("state.list", {})).keys.filter(({ key }) => key.endsWith("1"))).toHaveLength(2);
    expect(await copy.ok("calls.principals", {})).toEqual({ principals: ["a", "b,&="] });
  }
  const listOf = async (name, principal) => {
    const { tasks, total } = await (await target.as(name, "read", "--principal", principal)).ok("tasks.list", {});
    return [tasks.map(({ task_id }) => task_id), total];
  };
  expect([await listOf("b", "b,&="), await listOf("c", "c")]).toEqual([
    [["b,&=", "b's"], 2],
    [[], 0],
  ]);
});

test("an export or a replay that matches nothing fails and writes nothing, and one that matches in part says so", async () => {
  const { http } = await deploy(EMBEDDED);
  for (const key of ["p/a/run/1", "p/b/cred/1"]) await http.put(key, 1);
  for (const flags of [
    ["--prefix", "p/typo"],
    ["--principal", "nobody"],
    ["--prefix", "p/b"],
  ])
    expect(await exportOf(http, ...flags)).toMatchObject({
      code: 3,
      text: undefined,
      said: expect.stringContaining(flags.join(" ")),
    });
  expect(await exportOf(http, "--prefix", "p/a", "--prefix", "p/typo")).toMatchObject({
    code: 0,
    said: expect.stringContaining("Nothing matches --prefix p/typo."),
  });
  const into = scratch("replay");
  expect([
    (await cli(["replay", "--url", http.url, "--until", "now", "--prefix", "q", "--into", into])).code,
    readdirSync(into),
  ]).toEqual([3, []]);
});

test("a tenant's replay has the purges of its own records, and no trace of another's", async () => {
  const { http } = await deploy(EMBEDDED);
  for (const principal of ["ann", "bob"]) {
    await http.ok("tasks.put", { task: { task_id: `${principal}'s`, principal, state: "failed", updated_at: 1 } });
    for (const ts of [1, 5]) await http.ok("calls.record", { call: { principal, ts } });
  }
  await http.put("bob/a/run/1", 1);
  await http.ok("state.purge", { prefix: "bob" });
  for (const kind of ["tasks", "calls"]) await http.ok(`${kind}.purge`, { before: 2 });
  const replayed = await prepare(EMBEDDED);
  await cli([
    "replay",
    "--url",
    http.url,
    "--until",
    "now",
    "--principal",
    "ann",
    "--prefix",
    "ann",
    "--into",
    replayed.folder,
  ]);

  const { salt } = (await exportOf(http)).lines[0];
  const log = readFileSync(join(replayed.folder, "log.mdb"));
  const holds = (name) => log.includes(hash("sha256", salt + name, "base64url").slice(0, 22));
  expect(["ann", "ann's", "bob", "bob's", "bob/a/run/1"].filter(holds)).toEqual(["ann", "ann's"]);
  await replayed.start();
  expect(await replayed.http.ok("calls.verify", { principal: "ann" })).toEqual({ ok: true, count: 1, purged: 1 });
  expect((await replayed.http.ok("purges.list", {})).purges.map(({ count }) => count)).toEqual([1, 1]);
});
