import { cpSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { openFeed } from "../support/feed.ts";

const KEY = "p/a/run/1";

test.each(["stopped", "running"])(
  "a folder that was copied while %s, and put back, repeats no revision or cursor",
  async (moment) => {
    const store = await deploy(EMBEDDED);
    const { http, folder } = store;
    const kept = (await http.put(KEY, 1)).body;
    const [{ cursor: keptCursor }] = await (await openFeed(http, "stream=state&from=start")).has(1);
    const backup = scratch("backup");
    if (moment === "stopped") await store.kill();
    cpSync(`${folder}/log.mdb`, `${backup}/log.mdb`);
    if (moment === "stopped") await store.start();

    const write = async (state) => {
      const revisions = [];
      for (const seq of [2, 3]) {
        revisions.push((await http.put(KEY, seq, state)).body.revision);
        revisions.push((await http.ok("tasks.put", { task: { task_id: "t", state } })).revision);
      }
      return revisions;
    };
    const lost = await write("lost");
    const [, { cursor }] = await (await openFeed(http, "stream=state&from=start")).has(3);
    await store.kill();
    rmSync(folder, { recursive: true });
    cpSync(backup, folder, { recursive: true });
    await store.start();

    expect((await write("restored")).filter((revision) => lost.includes(revision))).toEqual([]);
    for (const if_revision of lost) {
      expect((await http.put(KEY, 9, "stale", { if_revision })).status).toBe(409);
      expect((await http.call("tasks.put", { task: { task_id: "t" }, if_revision })).status).toBe(409);
      expect(await http.stateOf(KEY, { revision: if_revision })).toBeUndefined();
    }
    expect((await openFeed(http, "stream=state", cursor)).status).toBe(410);

    // What the copy holds keeps its revision and its cursor.
    expect(await http.stateOf(KEY, { revision: kept.revision })).toBe(`${KEY}@1`);
    expect((await (await openFeed(http, "stream=state", keptCursor)).has(2)).map(({ seq }) => seq)).toEqual([2, 3]);
  },
);
