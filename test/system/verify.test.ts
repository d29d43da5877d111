import { readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Sorter } from "../../packages/archive/src/sorter.ts";
import { chainOf } from "../support/chains.ts";
import { cli } from "../support/cli.ts";
import { fillWithEverything } from "../support/contents.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import type { Http } from "../support/http.ts";

async function exported(http: Http, name = "export.ndjson") {
  const file = join(scratch("export"), name);
  expect((await cli(["export", "--url", http.url, file])).code).toBe(0);
  return file;
}

function saved(text: string | Buffer, name = "copy.ndjson"): string {
  const file = join(scratch("copy"), name);
  writeFileSync(file, text);
  return file;
}

test("verify names the first bad line, and import writes nothing from such a file", async () => {
  const [{ http }, empty] = await Promise.all([deploy(EMBEDDED), deploy(EMBEDDED)]);
  await fillWithEverything(http);
  const text = readFileSync(await exported(http), "utf8");
  const lines = text.trimEnd().split("\n");
  const verdict = async (file: string) => {
    const { code, err } = await cli(["verify", file]);
    return code === 0 ? "ok" : [code, Number(/line (\d+)/.exec(err)?.[1])];
  };
  const cases = [
    [`\ufeff\r\n${lines.join("\r\n\r\n")}`, "ok"],
    [text.replace("run/1@5", "run/1@6"), [1, 6]],
    [lines.toSpliced(8, 1).join("\n"), [1, 9]],
    [lines.toSpliced(3, 2, lines[4], lines[3]).join("\n"), [1, 4]],
    [lines.slice(0, -1).join("\n"), [1, lines.length]],
    [text.slice(0, -20), [1, lines.length]],
    [text + lines[1], [1, lines.length + 1]],
    ["", [1, 1]],
  ];
  expect(await Promise.all(cases.map(([copy]) => verdict(saved(copy))))).toEqual(
    cases.map(([, expected]) => expected),
  );
  const packed = readFileSync(await exported(http, "export.ndjson.gz"));
  expect([await verdict(saved(packed, "a.gz")), (await verdict(saved(packed.subarray(0, -9), "a.gz")))[0]]).toEqual(
    ["ok", 1],
  );

  expect((await cli(["import", "--url", empty.http.url, saved(cases[4][0])])).code).toBe(2);
  expect(await empty.http.ok("state.list", {})).toEqual({ keys: [] });
});

test("a broken chain fails verify at its line, and is restored as it is", async () => {
  const [{ http }, target] = await Promise.all([deploy(EMBEDDED), deploy(EMBEDDED)]);
  const calls = chainOf({ principal: "p" }, [1, 2, 3]);
  for (const call of [calls[2], { ...calls[1], tool: "edited" }, calls[0]]) await http.ok("calls.append", { call });
  const file = await exported(http);
  expect(await cli(["verify", file])).toMatchObject({
    code: 1,
    err: expect.stringMatching(/line 3: The calls of "p": digest_mismatch at seq 2/),
  });
  expect((await cli(["import", "--url", target.http.url, file])).code).toBe(0);
  expect(await target.http.ok("calls.verify", { principal: "p" })).toMatchObject({ ok: false, seq: 2 });
});

test("an attestation catches a history that was cut short or rewritten, and passes a purge", async () => {
  const [key, other, attestation] = ["key", "other", "attestation"].map((name) => join(scratch("audit"), name));
  for (const file of [key, other]) await cli(["keygen", file]);
  expect([(await cli(["keygen", key])).code, statSync(key).mode & 0o077]).toEqual([2, 0]);
  const storeWith = async (times: number[], tool = "", eventTimes = [1, 2]) => {
    const { http } = await deploy(EMBEDDED);
    for (const call of chainOf({ principal: "p", tool }, times)) await http.ok("calls.append", { call });
    for (const event of chainOf({ task_id: "t" }, eventTimes)) await http.ok("events.append", { event });
    return http;
  };
  const [honest, ...others] = await Promise.all([
    storeWith([1, 2, 3]),
    storeWith([1, 2, 3, 4]),
    storeWith([1, 2]),
    storeWith([1, 2, 3], "forged"),
    storeWith([1, 2, 3], "", []),
  ]);
  expect((await cli(["attest", "--url", honest.url, "--key", key, attestation])).code).toBe(0);
  const against = async (http: Http, file = attestation, publicKey = `${key}.pub`) => {
    const { code, out, err } = await cli([
      "verify",
      await exported(http),
      "--against",
      file,
      "--public-key",
      publicKey,
    ]);
    return `${code} ${out}${err}`;
  };
  const verdicts = await Promise.all([
    ...others.map((http) => against(http)),
    against(honest, attestation, `${other}.pub`),
    against(honest, saved(readFileSync(attestation, "utf8").replace('"seq":3', '"seq":2'))),
  ]);
  const expected = [
    /^0 .*vouches for 5 /s,
    /^1 .*ends at 2, so it was cut short/,
    /^1 .*rewritten/,
    /^1 .*events of "t".*missing/,
    /^1 .*Another key/,
    /^1 .*sum is wrong/,
  ];
  expect(verdicts).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));

  await honest.ok("calls.purge", { before: 2 });
  expect(await against(honest)).toMatch(/^0 .*2 are here and 0 were purged/s);
  await honest.ok("tasks.put", { task: { task_id: "t", state: "completed", updated_at: 1 } });
  for (const kind of ["calls", "tasks"]) await honest.ok(`${kind}.purge`, { before: 9 });
  expect(await against(honest)).toMatch(/^0 .*0 are here and 2 were purged/s);
});

test("the sorter agrees with a sort in memory, however many runs it makes", () => {
  const line = fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 200, size: "max" }), fc.integer({ min: 1, max: 500 }), (lines, run) => {
      const sorter = new Sorter(tmpdir(), run);
      for (const line of lines) sorter.add(line);
      expect([...sorter.sorted()]).toEqual(lines.toSorted());
    }),
    { seed: 8, numRuns: 50 },
  );
});

test("one principal's attestation misses none of its tasks, and passes the purge of one", async () => {
  const [{ http }, without] = await Promise.all([deploy(EMBEDDED), deploy(EMBEDDED)]);
  const [key, attestation] = ["key", "attestation"].map((name) => join(scratch("audit"), name));
  const events = chainOf({ task_id: "t", principal: "p" }, [1, 2]);
  for (const event of events) await http.ok("events.append", { event });
  await without.http.ok("calls.record", { call: { principal: "p" } });
  await cli(["keygen", key]);
  const attest = async (file) =>
    (await cli(["attest", "--url", http.url, "--principal", "p", "--key", key, file])).code;
  expect([await attest(attestation), await attest(key)]).toEqual([0, 2]);
  const against = async ({ url }) => {
    await cli(["export", "--force", "--url", url, "--principal", "p", `${key}.ndjson`]);
    return (await cli(["verify", `${key}.ndjson`, "--against", attestation])).code;
  };
  await http.ok("tasks.put", { task: { task_id: "t", principal: "p", state: "completed", updated_at: 1 } });
  await http.ok("tasks.purge", { before: 9 });
  await http.ok("events.append", { event: events[0] });
  expect([await against(http), await against(without.http)]).toEqual([0, 1]);
});
