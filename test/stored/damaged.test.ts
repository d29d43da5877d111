import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { cli } from "../support/cli.ts";
import { deploy, EMBEDDED, prepare } from "../support/deployment.ts";
import { ERASING, untilGone } from "../support/disks.ts";
import { openFeed } from "../support/feed.ts";

/**
 * 0.2.0 wrote this store. It kept the history of a credential under the prefix org/team. The task RETURNED was
 * purged, came back with a purge of its late event, and outlasted a sweep. Then came one start with a clock
 * 60 years fast, which wrote seq 2 of p/a/run/1 and a call with no time, and a right one, which wrote seq 3.
 */
const fileOf = (name: string) => fileURLToPath(new URL(`damaged-by-0.2.0/${name}.gz`, import.meta.url));
/** What it gave out before any of that. */
const [REVISION, CURSOR] = ["a3192e6c-3", "a3192e6c-8426-4093-b7d3-6799ca5e46b4.envelopes.4"];

const futureVersions = async (http) =>
  (await http.ok("state.history", { key: "p/a/run/1" })).versions.map(({ time }) => Date.parse(time) > Date.now());

async function openDamaged() {
  const store = await prepare({ ...EMBEDDED, flags: ERASING });
  for (const name of ["log.mdb", "views.mdb"])
    writeFileSync(join(store.folder, name), gunzipSync(readFileSync(fileOf(name))));
  await store.start();
  return store;
}

test("a purged task that had come back, and a credential's history, leave the answers and the disk", async () => {
  const store = await openDamaged();
  const { http } = store;
  const feed = await openFeed(http, "stream=tasks&from=start");
  expect((await feed.has(2)).map(({ type }) => type)).toEqual(["purge", "purge"]);
  for (const marker of ["RETURNED", "SECRET1"]) await untilGone(store, marker);
  expect(await http.stateOf("org/team/a/cred/1")).toBe("SECRET2");
  expect(JSON.stringify(await (await openFeed(http, "stream=state&from=start")).has(6))).not.toContain("SECRET");
});

test("times from a fast clock are healed, and revisions and cursors still hold", async () => {
  const { http } = await openDamaged();
  expect(await futureVersions(http)).toEqual([false, false, false]);
  expect(await http.stateOf("p/a/run/1", { as_of: new Date().toISOString() })).toBe("stuck");
  expect(await http.ok("calls.purge", { before: Math.floor(Date.now() / 1000) + 2 })).toEqual({ purged: 1 });
  expect((await http.put("p/b/run/1", 2, "next", { if_revision: REVISION })).status).toBe(200);
  const feed = await openFeed(http, "stream=state&prefix=p/", CURSOR);
  expect((await feed.has(3)).map(({ seq }) => seq)).toEqual([2, 3, 2]);
});

test("its export, with times from the future, is imported", async () => {
  const { http } = await deploy(EMBEDDED);
  expect((await cli(["import", "--url", http.url, fileOf("export.ndjson")])).code).toBe(0);
  expect(await futureVersions(http)).toEqual([false, false, false]);
  expect((await http.ok("state.history", { key: "org/team/a/cred/1" })).versions).toHaveLength(1);
});
