import { readFileSync } from "node:fs";
import { Store } from "@statekeel/api";
import { entriesBetween } from "@statekeel/log";
import { decodeRecord, parseRequest, validate } from "@statekeel/schemas";
import { Writer } from "@statekeel/writer";
import { expect, onTestFinished, test } from "vitest";
import { HANDLERS } from "../../services/api/src/handlers.ts";
import { Caller } from "../../services/api/src/store/caller.ts";
import { until } from "../servers/process.ts";
import { scratch } from "../support/deployment.ts";
import { openInProcess } from "../support/in-process.ts";

/** Each row of the page's tables of the log, as its offset and its record. */
const documented = Array.from(
  readFileSync("docs/architecture.md", "utf8").matchAll(/^\| (\d+) \| (?:`(\w+)`|(deletion marker))(, void)?/gm),
  ([, offset, type, marker, isVoid = ""]) => `${offset} ${type ?? marker}${isVoid}`,
);

test("the worked examples of the architecture have the offsets that the page shows", async () => {
  const { roles, log, close } = await openInProcess(scratch("story"));
  const { backends, projector, writer: a, store } = roles;
  const [partition] = log.partitions;
  const written = new Map();
  const readLog = async () => {
    for await (const { entries } of entriesBetween(partition, 0, await partition.end()))
      for (const { offset, value } of entries) {
        const record = value && decodeRecord(value);
        const what = record ? record.type + (record.header.offset === offset ? "" : ", void") : "deletion marker";
        written.set(offset, `${offset} ${what}`);
      }
  };
  const apiOf = (writerNow) => {
    const api = new Store(backends, { assigneeOf: writerNow }, projector, store.policy);
    return (name, body) =>
      HANDLERS[name](api, validate(name, parseRequest(Buffer.from(JSON.stringify(body)))), new Caller()).catch(
        ({ code }) => code,
      );
  };
  const put = (seq, state) => ["state.put", { key: "demo/a1/run/1", seq, state: { state } }];

  let assigned = a;
  const first = apiOf(() => assigned);
  expect((await first(...put(1, "plan"))).revision).toMatch(/-2-\w+$/);

  let b = new Writer(backends, projector, 1000);
  onTestFinished(() => b.stop().then(close));
  await b.begun();
  expect([await apiOf(() => b)(...put(2, "left")), await first(...put(2, "right"))]).toMatchObject([
    { ok: true },
    "conflict",
  ]);

  await b.stop();
  const submit = a.submit.bind(a);
  a.submit = async (...args) => {
    await submit(...args);
    await a.stop();
    assigned = b = new Writer(backends, projector, 1000);
    throw new Error("the writer died before it answered");
  };
  expect((await first(...put(3, "done"))).revision).toMatch(/-7-\w+$/);

  await readLog();
  expect(await first("state.purge", { prefix: "demo/a1" })).toEqual({ purged: 1n });
  await until("the sweep had ended", async () => {
    await readLog();
    return [...written.values()].filter((row) => row.endsWith("Swept")).length === 2;
  });
  expect([...written.values()]).toEqual(documented);
});
