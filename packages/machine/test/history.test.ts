import fc from "fast-check";
import { expect, test } from "vitest";
import {
  EMPTY_FRONTIER,
  extendFrontier,
  spansOf,
  spansToGather,
  trimFrontier,
  walkVersions,
} from "../src/keys/history.ts";

function build(count, lifeLength) {
  const records = new Map();
  let frontier = EMPTY_FRONTIER;
  for (let ordinal = 1; ordinal <= count; ordinal++) {
    const header = { offset: ordinal * 3, time: ordinal, token: "" };
    const record = {
      header,
      change: "put",
      seq: BigInt(ordinal % lifeLength),
      ordinal,
      earlier: spansToGather(frontier, ordinal),
    };
    records.set(header.offset, record);
    frontier = extendFrontier(frontier, record);
  }
  return { records, frontier };
}

async function walk({ records, frontier }, floor, mayHold) {
  const offsets = [];
  let fetches = 0;
  const fetch = async (offset) => {
    fetches++;
    expect(offset).toBeGreaterThanOrEqual(floor);
    return records.get(offset);
  };
  for await (const { offset } of walkVersions(spansOf(frontier), floor, mayHold, fetch)) offsets.push(offset);
  return { offsets, fetches };
}

test("a walk finds exactly the versions asked for, newest first, and fetches nothing below the floor", async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 700 }),
    fc.integer({ min: 1, max: 300 }),
    fc.nat(2100),
    fc.bigInt(0n, 40n),
    async (count, life, floor, seq) => {
      const history = build(count, life);
      history.frontier = trimFrontier(history.frontier, floor);
      const alive = [...history.records.values()].filter(({ header }) => header.offset >= floor).reverse();
      const offsetsOf = (records) => records.map(({ header }) => header.offset);
      expect((await walk(history, floor, () => true)).offsets).toEqual(offsetsOf(alive));
      const bySeq = await walk(history, floor, ({ seqMin, seqMax }) => seqMin <= seq && seq <= seqMax);
      expect(bySeq.offsets).toEqual(offsetsOf(alive.filter((record) => record.seq === seq)));
    },
  );
  await fc.assert(property, { seed: 1 });
});

test("among 70,000 versions, the frontier stays short and any version is at most four fetches away", async () => {
  const history = build(70_000, 1e9);
  expect(spansOf(history.frontier)).toHaveLength(10);
  for (const seq of [1n, 4097n, 33_333n, 69_999n]) {
    const { offsets, fetches } = await walk(history, 0, ({ seqMin, seqMax }) => seqMin <= seq && seq <= seqMax);
    expect(offsets).toEqual([Number(seq) * 3]);
    expect(fetches).toBeLessThanOrEqual(4);
  }
});
