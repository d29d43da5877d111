import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Part, Task } from "@a2a-js/sdk";
import { StatekeelTaskStore } from "@statekeel/client/a2a";
import { expect, test } from "vitest";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { startRelay } from "../support/relay.ts";
import {
  artifact,
  caller,
  chainOf,
  connect,
  intercepted,
  message,
  replicas,
  request,
  status,
  task,
  texts,
} from "./a2a-support.ts";

const SMALL = { ...EMBEDDED, flags: ["--max-envelope-bytes", "100000"] };
const image = (bytes) => Part.fromJSON({ raw: randomBytes(bytes).toString("base64"), mediaType: "image/png" });
const withParts = (id, ...parts) => ({ ...task(id, "WORKING"), artifacts: [{ ...artifact("out"), parts }] });
const same = (a, b) => JSON.stringify(Task.toJSON(a)) === JSON.stringify(Task.toJSON(b));

async function change(store, id, edit) {
  const context = caller();
  const loaded = await store.load(id, context);
  edit(loaded);
  await store.save(loaded, context);
  return loaded;
}

test("a chunk travels alone, and a loaded task is the caller's own", async () => {
  const { b, url } = await replicas();
  const relay = await startRelay(url);
  const store = new StatekeelTaskStore({ client: connect(relay.url) });
  await store.save({ ...withParts("t", image(50_000)), metadata: { tags: ["kept"] } }, caller());
  (await store.load("t", caller())).metadata.tags.push("never saved");
  relay.bytes = 0;
  const saved = await change(store, "t", (loaded) => loaded.artifacts[0].parts.push(...artifact("", "more").parts));
  expect(relay.bytes).toBeLessThan(700);
  expect(saved.metadata).toEqual({ tags: ["kept"] });
  expect(same(await b.load("t", caller()), saved)).toBe(true);
});

test("a task outgrows an envelope, and is loaded, listed, exported and purged whole", async () => {
  const { client, a, b, url } = await replicas();
  await a.save(withParts("t"), caller());
  for (const store of [a, a, b, a])
    await change(store, "t", (loaded) => loaded.artifacts[0].parts.push(image(2e6)));
  for (const n of range(40)) await change(a, "t", (loaded) => loaded.history.push(message(`m${n}`)));
  const done = await change(b, "t", (loaded) => Object.assign(loaded, { status: status("COMPLETED") }));
  expect(done.artifacts[0].parts).toHaveLength(4);
  expect(await chainOf(client, "a2a//ann/t")).toEqual(["working", "completed"]);

  const file = join(scratch("export"), "all.ndjson");
  const copy = (await deploy(EMBEDDED)).http.url;
  expect((await cli(["export", file, "--url", url])).code).toBe(0);
  expect((await cli(["import", file, "--url", copy])).code).toBe(0);
  const cold = new StatekeelTaskStore({ client: connect(copy) });
  expect(same(await cold.load("t", caller()), done)).toBe(true);
  const { tasks, totalSize } = await cold.list(request({ includeArtifacts: true }), caller());
  expect([tasks.map((listed) => same(listed, done)), totalSize]).toEqual([[true], 1]);
  expect(same((await cold.list(request(), caller())).tasks[0], { ...done, artifacts: [] })).toBe(true);

  expect(await client.tasks.purge({ before: Math.floor(Date.now() / 1000) + 60 })).toMatchObject({ purged: 1 });
  expect(await a.load("t", caller())).toBeUndefined();
});

test("a save that stops among its pieces changes nothing, and large saves that race are merged", async () => {
  const client = connect((await deploy(SMALL)).http.url);
  const [a, b] = range(2).map(() => new StatekeelTaskStore({ client }));
  const put = (body) =>
    body.task.document.task?.artifacts[0].parts.length === 1 && body.task.document.overflow
      ? Promise.reject(new Error("stopped"))
      : client.tasks.put(body);
  const dying = new StatekeelTaskStore({ client: intercepted(client, { tasks: { put } }) });
  const ids = async () => {
    const { tasks, totalSize } = await b.list(request(), caller());
    return [tasks.map(({ id }) => id), totalSize];
  };

  await expect(dying.save(withParts("t", image(200_000)), caller())).rejects.toThrow("stopped");
  expect([await a.load("t", caller()), await ids()]).toEqual([undefined, [[], 0]]);
  const first = withParts("t");
  await a.save(first, caller());
  await expect(change(dying, "t", (loaded) => loaded.artifacts[0].parts.push(image(200_000)))).rejects.toThrow(
    "stopped",
  );
  expect([same(await b.load("t", caller()), first), await ids()]).toEqual([true, [["t"], 1]]);

  const parts = range(6).map((n) => `${n}`.repeat(150_000));
  const append = (text, n) =>
    change(n % 2 ? a : b, "t", (loaded) => loaded.artifacts[0].parts.push(...artifact("", text).parts));
  await Promise.all(parts.map(append));
  expect(texts((await new StatekeelTaskStore({ client }).load("t", caller())).artifacts[0]).sort()).toEqual(parts);
  expect(await chainOf(client, "a2a//ann/t")).toEqual(["working"]);
});

test("a large save is stored even if another replica writes before each of its pieces", async () => {
  const client = connect((await deploy(SMALL)).http.url);
  const other = new StatekeelTaskStore({ client });
  await other.save(withParts("t"), caller());
  let rivals = 0;
  const patch = async (body) => {
    if (body.task?.document?.piece)
      await change(other, "t", (loaded) => loaded.history.push(message(`m${rivals++}`)));
    return client.tasks.patch(body);
  };
  const hindered = new StatekeelTaskStore({ client: intercepted(client, { tasks: { patch } }) });
  const large = image(300_000);
  await change(hindered, "t", (loaded) => loaded.artifacts[0].parts.push(large));
  const { artifacts, history } = await new StatekeelTaskStore({ client }).load("t", caller());
  expect([artifacts[0].parts[0].content.value.equals(large.content.value), history.length]).toEqual([true, rivals]);
  expect(rivals).toBeGreaterThan(4);
});

test("a page of tasks that are more than one answer may hold is listed", async () => {
  const { a } = await replicas();
  const { parts } = artifact("", "x".repeat(3_500_000));
  for (const n of range(80)) await a.save(withParts(`t${n}`, ...parts), caller());
  const { tasks, totalSize } = await a.list(request({ pageSize: 100 }), caller());
  expect([new Set(tasks.map(({ id }) => id)).size, totalSize]).toEqual([80, 80]);
});
