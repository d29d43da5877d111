import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { deploy, KAFKA } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { layeredRecordsIn } from "../support/layers.ts";

/** Kafka's batches, each of which has its length after eight bytes. The broker gives out only whole ones. */
function batchesOf(topic: string): Buffer[] {
  const folder = join(inject("kafka").folder, topic);
  const segments = readdirSync(folder).filter((name) => name.endsWith(".log"));
  const log = Buffer.concat(segments.map((name) => readFileSync(join(folder, name))));
  const batches = [];
  for (let at = 0; at < log.length; at += batches.at(-1).length)
    batches.push(log.subarray(at, at + 12 + log.readInt32BE(at + 8)));
  return batches;
}

test("beside bulk writers, the layers that a cold read fetches are in small batches", async () => {
  const { http, namespace } = await deploy({ ...KAFKA, partitions: 1 });
  const text = (bytes: number) => randomBytes(bytes / 2).toString("hex");
  const key = "p/a/run/1";
  for (const seq of range(12, 1)) {
    const bulk = (from: number) =>
      range(40, from).map((n) => ({ op: "put", key: `p/b/run/${n}`, seq, state: { state: text(5000) } }));
    const patch = [{ op: "add", path: "/state/-", value: text(2000) }];
    await http.ok("state.batch", {
      ops: [...bulk(0), { op: "patch", key, patch, initial: { state: [] } }, ...bulk(40)],
    });
  }
  const topic = readdirSync(inject("kafka").folder).find((name) => name.match(`^${namespace}.*envelopes-0$`));
  const batches = batchesOf(topic);
  const own = batches.filter((batch) => layeredRecordsIn(batch).some((record) => record.key === key));
  expect(own).toHaveLength(12);
  expect(Math.max(...own.map(({ length }) => length))).toBeLessThan(70_000);
  expect(Math.max(...batches.map(({ length }) => length))).toBeGreaterThan(140_000);
});
