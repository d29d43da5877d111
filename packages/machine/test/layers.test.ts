import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { tableOf } from "../src/core/table.ts";
import { stateRows } from "../src/keys/rows.ts";
import { bytesOfPrevious, ordinalsLeaningBelow } from "../src/payloads/encode.ts";
import { bytesAt, isInline, layerOffsets, placesOf } from "../src/payloads/layers.ts";
import { isPurged } from "../src/records.ts";
import { asStored, layersIn, memoryPartition, rowsOf } from "./partition.ts";

const ID = "k";
const ROW = stateRows.key(ID);

const textOf = (seed: number, length: number) =>
  createHash("shake128", { outputLength: length / 2 })
    .update(String(seed))
    .digest("hex");

/** One key in a partition, and the bytes of each of its versions that stands, by offset. */
class Key {
  readonly partition = memoryPartition();
  readonly standing = new Map<number, string>();
  #notes: string[] = [];

  #write(write, text?: string): void {
    const { log, submit } = this.partition;
    const offset = log.length;
    const writes = [{ id: ID, key: ID, put: null, ifRevision: null, ...write }];
    expect(submit({ type: "state.write", writes, latestOnlyKinds: [], request: "" }).kind).toBe("stored");
    if (text) this.standing.set(offset, text);
  }

  grow({ length, times, kept, patched }): void {
    for (let round = 0; round < times; round++) {
      const seq = this.partition.log.length + 1;
      this.#notes = [...this.#notes, textOf(seq, length)].slice(-kept);
      const text = JSON.stringify({ state: this.#notes });
      const envelope = Buffer.from(text);
      const operations = [{ op: "replace", path: [], value: envelope }];
      const patch = { operations, initial: envelope, seq: null, bytesMax: 1e6 };
      this.#write(patched ? { patch } : { put: { seq: BigInt(seq), envelope, tombstone: false, kind: "" } }, text);
    }
  }

  delete(): void {
    this.#write({});
  }

  /** Stores again each survivor that lies on a version below the bound. A purge that is not `finished` stops there. */
  purge({ back, finished }): void {
    const { log, rows, submit } = this.partition;
    const bound = Math.max(0, log.length - back);
    const { floor = bound, ordinal: last, rebases = [] } = rows.get(ROW) ?? {};
    if (bound <= floor) return;
    const survivors = log.slice(bound).filter(({ type }) => type === "StateVersion");
    for (const { header, payload, ordinal } of survivors) {
      const version = header.offset;
      if (version - (payload?.bases[0] ?? 0) >= bound || rebases.some((one) => one.version === version)) continue;
      expect(ordinalsLeaningBelow(survivors[0].ordinal, last)).toContain(ordinal);
      const envelope = Buffer.from(this.standing.get(version));
      submit({ type: "state.rebase", id: ID, version, written: 0, kind: "", envelope });
    }
    if (!finished) return;
    const purge = { id: "p", time: 0, kind: "history", before: null, retention: false };
    submit({ type: "purge.step", purge, bound, keys: [{ id: ID, bound, rebased: true }] });
    for (const offset of this.standing.keys()) if (offset < bound) this.standing.delete(offset);
  }
}

const grow = fc.record({
  type: fc.constant("grow"),
  length: fc.constantFrom(20, 20, 60, 60, 400, 3000),
  times: fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 40 })),
  kept: fc.constantFrom(3, 12, 12, 30),
  patched: fc.boolean(),
});
const purge = fc.record({
  type: fc.constant("purge"),
  back: fc.oneof(fc.nat(3), fc.nat(50)),
  finished: fc.constantFrom(true, true, true, false),
});
const step = fc.oneof(
  { weight: 8, arbitrary: grow },
  { weight: 5, arbitrary: purge },
  { weight: 1, arbitrary: fc.constant({ type: "delete" }) },
);

const encoded = ({ map }) =>
  [...map].map(([key, row]) => [key, tableOf(key).encode(row).toString("latin1")]).sort();

test("with any purged records missing, the fold ends in the same rows, and each survivor reads whole", () => {
  const met = { "deltas in the row": 0, "deltas in the log": 0, rebases: 0, "rebases that went": 0 };
  const steps = fc.array(step, { minLength: 4, maxLength: 14 });
  const property = fc.property(steps, fc.infiniteStream(fc.nat(3)), (some, dice) => {
    const key = new Key();
    for (const { type, ...fields } of some) key[type](fields);
    const { rows } = key.partition;
    const log = key.partition.log.map(asStored);
    for (const odds of [1, 3, 4]) {
      const left = log.filter((record) => !isPurged(record, rows) || dice.next().value >= odds);
      expect(encoded(rowsOf(left))).toEqual(encoded(rows));
    }

    const swept = log.map((record) => (isPurged(record, rows) ? undefined : record));
    const { payload: ref, rebases, offset: latest } = rows.get(ROW) ?? {};
    for (const [offset, text] of key.standing) {
      const layers = layerOffsets(swept[offset].payload, offset).map((at) => ({ offset: at }));
      expect(String(bytesAt(placesOf(ROW, layers, rebases), layersIn(swept)))).toBe(text);
    }
    if (ref) {
      expect(String(bytesOfPrevious({ rowKey: ROW, ref, rebases }, layersIn(swept)))).toBe(
        key.standing.get(latest),
      );
      expect(ref.layers.filter(({ offset }) => !key.standing.has(offset))).toEqual([]);
    }
    for (const [offset, { type, payload }] of log.entries()) {
      if (payload?.bases.length) met[isInline(payload) ? "deltas in the row" : "deltas in the log"]++;
      if (type === "Rebased") met[swept[offset] ? "rebases" : "rebases that went"]++;
    }
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 200) });
  for (const [what, count] of Object.entries(met)) expect(count, what).toBeGreaterThan(50);
});

test("a version has few layers", () => {
  const key = new Key();
  key.grow({ length: 3000, times: 1, kept: 1, patched: true });
  key.grow({ length: 20, times: 1100, kept: 700, patched: true });
  const { log } = key.partition;
  for (const { payload, ordinal } of log) {
    expect(payload.bases.length).toBeLessThanOrEqual(3 * Math.ceil(Math.log2(ordinal) / 2));
  }
  expect(log.filter(({ payload }) => payload.bases.length > 0).length).toBeGreaterThan(1000);
});
