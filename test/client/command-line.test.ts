import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { moment } from "../../apps/cli/src/values.ts";
import { cli } from "../support/cli.ts";
import { EMBEDDED, scratch } from "../support/deployment.ts";
import { deployGuarded } from "../support/tokens.ts";

async function commandLine() {
  const { store, secret, root } = await deployGuarded(EMBEDDED);
  const env = { STATEKEEL_URL: store.http.url, STATEKEEL_TOKEN: secret };
  return { root, store, run: (line: string, more = {}) => cli(line.split(" "), { env, ...more }) };
}

test("envelopes go in from files and pipes, and come out exactly, as tables or as a diff", async () => {
  const { run, root, store } = await commandLine();
  const text = '{"state":{"n":1.0,"big":9007199254740993,"e":[],"text":"\u009b\u202e"}}';
  const file = join(scratch("cli"), "envelope.json");
  writeFileSync(file, `\ufeff\r\n${text.replace("1.0", "2.0")}\r\n`);
  expect((await run("state put k 3", { input: text })).code).toBe(0);
  expect(JSON.parse((await run(`state put --seq 7 k ${file}`)).out)).toMatchObject({ ok: true, seq: 7 });
  expect((await run("state get k --seq 3")).out).toBe(`${text}\n`);
  expect((await run("state diff k 3 7")).out).toMatch(
    /^- {4}"n": 1.0,\n\+ {4}"n": 2.0,\n {5}"big": 9007199254740993,\n {5}"e": \[\],$/m,
  );

  await root.put("evil\u001b[2J", 1);
  const shown = await Promise.all(
    ["state list", "state get k", "state get k --json"].map((line) => run(line, { terminal: true })),
  );
  expect(shown[0].out).toMatch(/^key +seq\nevil\\u\{1b\}\[2J +1\nk +7\n$/);
  for (const { out } of shown) expect(out.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);

  const failures = await Promise.all([
    run("state put k 1", { input: "{SECRET" }),
    run("state get none"),
    run("state put k 1", { input: text }),
    run("state get k --token wrong"),
  ]);
  await store.kill();
  failures.push(await run("state get k"));
  expect(failures.map(({ code }) => code)).toEqual([2, 3, 4, 5, 6]);
  expect(failures[0].err).not.toContain("SECRET");
});

test("records come from flags or files, and a purge shows its count and asks", async () => {
  const { run, root } = await commandLine();
  await run("tasks put --task-id old --state completed --updated-at 40d");
  await run("tasks put --task-id new --state completed");
  await run("tasks put", { input: '{"task_id":"file","document":{"n":1.0}}' });
  expect((await run("tasks get file")).out).toContain('"document":{"n":1.0}');

  expect((await run("tasks list --no-documents --order oldest")).out).toMatch(/^(?!.*document).*"old".*"new"/);

  const declined = await run("tasks purge --before 30d");
  expect([declined.code, declined.err]).toEqual([1, expect.stringContaining("erases 1 task from")]);
  expect((await root.ok("tasks.list", {})).total).toBe(3);
  expect((await run("tasks purge --before 30d", { input: "y\n" })).out).toBe('{"purged":1}\n');

  await run("calls append --principal p --seq 1 --hash wrong");
  expect((await run("calls verify p")).code).toBe(1);
  expect((await run("calls purge --before 2999-01-01 --yes")).out).toBe('{"purged":1}\n');
});

test("times are read in UTC, and impossible ones are refused", () => {
  const same = ["2027-01-02", "2027-01-02 00:00", "2027-01-02T01:00:00+01:00", "1798848000"];
  expect(same.map(moment)).toEqual(same.map(() => 1798848000000));
  for (const text of ["2027-02-30", "1798848000000", "20270102", "yesterday", "2027-01-02T25:00"])
    expect(() => moment(text)).toThrow(/must be a date/);
});
