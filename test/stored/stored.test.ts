import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { decodeBatches } from "../../packages/log/src/record-batch.ts";
import { cli } from "../support/cli.ts";
import { contentsOf, UNLISTED } from "../support/contents.ts";
import { deploy, EMBEDDED, KAFKA, prepare } from "../support/deployment.ts";
import { openLog } from "../support/log.ts";

/** Each folder here holds stores that one release wrote, and what they answered then. None may ever be changed. */

const HERE = fileURLToPath(new URL(".", import.meta.url));
const RELEASES = readdirSync(HERE).filter((name) => /^\d/.test(name));

describe.each(RELEASES)("what %s stored", (release) => {
  const stored = (name: string) => gunzipSync(readFileSync(join(HERE, release, `${name}.gz`)));
  const expectAnswers = async ({ http }, backend: string) => {
    expect(await contentsOf(http, UNLISTED)).toMatchObject(JSON.parse(String(stored(`${backend}/answers.json`))));
  };
  const expectWritable = async ({ http }) => {
    expect([(await http.put("p/a1/run/1", 20)).body.latest, (await http.put("p/a1/run/1", 22)).status]).toEqual([
      21, 200,
    ]);
  };

  test("embedded, with its views and without", async () => {
    const store = await prepare(EMBEDDED);
    for (const name of ["log.mdb", "views.mdb"])
      writeFileSync(join(store.folder, name), stored(`embedded/${name}`));
    await store.start();
    await expectAnswers(store, "embedded");
    await store.crash();
    await expectAnswers(store, "embedded");
    await expectWritable(store);
  });

  test("in Kafka", async () => {
    const store = await prepare({ ...KAFKA, flags: ["--max-envelope-bytes", "100000"] });
    for (const partition of (await openLog(store.namespace, undefined, 2)).partitions) {
      await partition.append(decodeBatches(stored(`kafka/${partition.id.name}.log`), 0).entries);
    }
    await store.start();
    await expectAnswers(store, "kafka");
    await expectWritable(store);
  });

  const file = join(HERE, release, "embedded/export.ndjson.gz");
  if (!existsSync(file)) return;

  test("as an export", async () => {
    const store = await deploy(EMBEDDED);
    expect([
      (await cli(["verify", file])).code,
      (await cli(["import", "--url", store.http.url, file])).code,
    ]).toEqual([0, 0]);
    await expectAnswers(store, "embedded");
  });
});
