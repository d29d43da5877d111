import { EntryEncoder } from "@statekeel/log";
import { expect, test } from "vitest";
import { BACKENDS, deploy, KAFKA } from "../support/deployment.ts";
import { ERASING, filesOf, newMarker, untilGone } from "../support/disks.ts";
import { inParallel, range } from "../support/http.ts";
import { openLog } from "../support/log.ts";

test.each(BACKENDS)(
  "what is purged leaves the disks of an idle store, and the rest stays: $name",
  async (shape) => {
    const store = await deploy({ ...shape, flags: ERASING });
    const { http } = store;
    const [marker, keeper] = [newMarker(), newMarker()];
    const places = [
      "key",
      "old",
      "latest",
      "large",
      "deleted",
      "cred",
      "credkey",
      "task",
      "document",
      "event",
      "orphan",
      "principal",
      "reason",
      "request",
    ];
    const at = Object.fromEntries(places.map((place) => [place, `${marker}-${place}.`]));

    await http.put(`p/a/run/${at.key}`, 1, at.old);
    await http.put(`p/a/run/${at.key}`, 2, at.latest);
    await inParallel(range(40), (n) => http.put(`p/a/artifact/${n}`, 1, at.large.repeat(4000)));
    await http.put("p/a/run/2", 1, at.deleted);
    await http.ok("state.delete", { key: "p/a/run/2" });
    await http.put("p/b/run/1", 1, keeper);
    for (const [state, document] of [
      ["working", at.document],
      ["completed", 1],
    ]) {
      await http.ok("tasks.put", {
        task: { task_id: at.task, principal: at.principal, state, document, updated_at: 1 },
      });
    }
    for (const kind of [at.event, "replaced"])
      await http.ok("events.append", { event: { task_id: at.task, seq: 1, kind } });
    await http.ok("events.append", { event: { task_id: at.orphan, seq: 1, ts: 1 } });
    await http.ok("calls.record", {
      call: { principal: at.principal, ts: 1, reason: at.reason, request_id: at.request },
    });
    await http.ok("calls.record", { call: { principal: "keeper", ts: 9, reason: keeper } });
    await http.put("p/b/cred/1", 1, at.cred);
    await http.put(`p/b/cred/${at.credkey}`, 1);
    await http.ok("purges.list", {});
    const before = await filesOf(store);
    expect(places.filter((place) => !before.includes(at[place]))).toEqual([]);

    await http.put("p/b/cred/1", 2, keeper);
    await http.ok("state.delete", { key: `p/b/cred/${at.credkey}` });
    await http.ok("state.purge", { prefix: "p/a" });
    await http.ok("tasks.purge", { before: 2 });
    await http.ok("events.append", { event: { task_id: at.task, seq: 2, ts: 1 } });
    await http.ok("tasks.purge", { before: 2, orphans: true });
    await http.ok("calls.purge", { before: 2 });
    const after = await untilGone(store, marker);
    expect(after.length).toBeLessThan(before.length / 4);

    await http.put("p/b/run/1", 2);
    await store.crash();
    expect([await http.stateOf("p/b/run/1", { seq: 1 }), await http.stateOf("p/b/cred/1")]).toEqual([
      keeper,
      keeper,
    ]);
    expect((await http.ok("state.list", { prefix: "" })).keys).toEqual([
      { key: "p/b/cred/1", seq: 2 },
      { key: "p/b/run/1", seq: 2 },
    ]);
    expect(await http.ok("calls.verify", { principal: at.principal })).toEqual({ ok: true, count: 0, purged: 1 });
    expect((await http.ok("calls.list", { principal: "keeper" })).calls).toMatchObject([{ reason: keeper }]);
  },
);

test("erasure survives a crash in mid-sweep, and takes void records too", async () => {
  const store = await deploy({ ...KAFKA, flags: ERASING });
  const marker = newMarker();
  const [partition] = (await openLog(store.namespace)).partitions;
  // The kill races the sweep, so go on until it has come first.
  for (let cutShort = false; !cutShort; await store.crash()) {
    for (const seq of range(30, 1)) {
      const ops = range(1000).map((n) => ({ op: "put", key: `p/a/run/${n}`, seq, state: { state: marker } }));
      await store.http.ok("state.commit", { ops });
    }
    const header = { offset: 1, time: 0, token: marker, command: "", last: true };
    await partition.append([new EntryEncoder().entry({ type: "Term", header })]);
    await store.http.ok("state.purge", { prefix: "p" });

    const lastStepAt = await partition.end();
    await partition.read(lastStepAt, { bytes: 1, waitMs: 100_000 });
    await store.kill();
    cutShort = (await partition.end()) - lastStepAt < 30_000;
  }
  await untilGone(store, marker);
});

test("an append that a cut-off writer delivers after the sweep is erased too, from an idle store", async () => {
  const store = await deploy({ ...KAFKA, flags: ERASING });
  const marker = newMarker();
  const [partition] = (await openLog(store.namespace)).partitions;
  await store.http.put("p/a/run/1", 1, marker);
  await store.http.ok("state.purge", { prefix: "p" });
  await untilGone(store, marker);

  const header = { offset: 2, time: 0, token: marker, command: "", last: true };
  await partition.append([new EntryEncoder().entry({ type: "Term", header })]);
  expect((await filesOf(store)).includes(marker)).toBe(true);
  await untilGone(store, marker);
});
