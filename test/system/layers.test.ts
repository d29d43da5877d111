import { recordsBetween } from "@statekeel/log";
import { expect, onTestFinished, test } from "vitest";
import { purgeHistory } from "../../services/api/src/operations/purges/state.ts";
import { Caller } from "../../services/api/src/store/caller.ts";
import { isLayered, wholeRecord } from "../../services/api/src/store/payloads.ts";
import { scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { openInProcess } from "../support/in-process.ts";

async function open(folder = scratch("data")) {
  const store = await openInProcess(folder);
  onTestFinished(() => store.close().catch(() => {}));
  return store;
}

const KEY = "p/a/run/1";
const notesUpTo = (count) => range(count).map((n) => `${n} `.repeat(900));
const addNote = ({ http }, count) =>
  http.ok("state.patch", {
    key: KEY,
    initial: { state: [] },
    patch: [{ op: "add", path: "/state/-", value: notesUpTo(count).at(-1) }],
  });

test("a reader of the log that a purge overtakes gets each survivor whole, and nothing that was purged", async () => {
  const folder = scratch("data");
  const first = await open(folder);
  for (const count of range(6, 1)) await addNote(first, count);
  await first.http.ok("state.purge", { prefix: KEY, keep_latest: true });
  for (const count of range(12, 7)) await addNote(first, count);
  await first.close();

  const { log, roles } = await open(folder);
  const { reader } = roles.store.partition("envelopes", "p/a");
  const shown = [];
  for await (const { records } of recordsBetween(log.partitions[0], 0, await log.partitions[0].end()))
    for (const record of records.filter((one) => one.type === "StateVersion" && one.ordinal >= 5 && isLayered(one)))
      shown.push((await wholeRecord(reader, record))?.payload.bytes.toString());
  expect(shown).toEqual([undefined, ...range(13, 6).map((count) => JSON.stringify({ state: notesUpTo(count) }))]);
});

test("a key that was deleted, purged and put again holds up no later purge", async () => {
  const store = await open();
  const { http } = store;
  await addNote(store, 1);
  await http.ok("state.delete", { key: KEY });
  await http.put("p/a/other/1", 1);
  const secondAfter = async () => {
    const second = Math.floor(Date.now() / 1000) + 1;
    await expect.poll(() => Date.now() > second * 1000, { timeout: 5000 }).toBe(true);
    return BigInt(second);
  };
  const afterDelete = await secondAfter();
  await addNote(store, 1);
  const afterPut = await secondAfter();
  for (const count of range(2, 2)) await addNote(store, count);
  // The first pass of retention takes the delete, and leaves the floor below the next version.
  for (const before of [afterDelete, afterPut])
    await purgeHistory(store.roles.store, () => true, before, new Caller());
  expect((await http.ok("state.history", { key: KEY })).versions).toHaveLength(3);
  expect((await http.ok("state.get", { key: KEY })).state).toEqual(notesUpTo(3));
});

test("a task's version is found by the revision that replaced it, and only among its own", async () => {
  const { http } = await open();
  const put = async (task_id, state) => (await http.ok("tasks.put", { task: { task_id, state } })).revision;
  const [first, , others, second] = [
    await put("t", "one"),
    await put("u", "x"),
    await put("u", "y"),
    await put("t", "two"),
  ];
  const before = (before_revision) => http.call("tasks.get", { task_id: "t", before_revision });
  expect((await before(second)).body.state).toBe("one");
  for (const revision of [first, others, `${second}0`, "nonsense"])
    expect((await before(revision)).status).toBe(404);
});
