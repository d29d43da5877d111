import { correctedTime, provenTime, STEADY_CLOCK } from "@statekeel/machine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { StoreClock } from "../src/clock/store-clock.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const YEAR = 365 * DAY;

/** A partition's times alone. It knows the true time of each record, which the store does not. */
function partition({ shared = false } = {}) {
  const world = { truth: Date.UTC(2035, 0, 1), ownError: 0, sharedError: 0, monotonic: 0 };
  const records = [];
  let [history, clock] = [STEADY_CLOCK, undefined];
  const shown = (record) => correctedTime(history.corrections, record);
  const clocks = {
    own: () => world.truth + world.ownError,
    shared: shared ? () => world.truth + world.sharedError : undefined,
    monotonic: () => world.monotonic,
  };
  const crossing = async (time) => {
    const offset = records.findIndex((record) => shown(record) > time);
    return offset < 0
      ? undefined
      : { offset, time: shown(records[offset]), timeBefore: records[offset - 1] && shown(records[offset - 1]) };
  };
  const write = async () => {
    if (clock.unsettled) history = (await clock.settle(records.length, crossing)) ?? history;
    records.push({ offset: records.length, time: clock.now(), truth: world.truth });
  };
  return {
    world,
    /** Starts after `offMs`, and writes four times in `runMs`. */
    async run({ offMs = MINUTE, runMs = 4 * MINUTE, ownError = 0, sharedError = 0 } = {}) {
      Object.assign(world, { truth: world.truth + offMs, ownError, sharedError });
      clock = new StoreClock(clocks, records.at(-1)?.time ?? (clocks.shared ?? clocks.own)(), history);
      for (let quarter = 0; quarter < 4; quarter++) {
        await write();
        world.truth += runMs / 4;
        world.monotonic += runMs / 4;
      }
      await write();
    },
    times: () => records.map(shown),
    /** How far the time shown for each record is from the truth, at worst. */
    errorMs: () => Math.max(...records.map((record) => Math.abs(shown(record) - record.truth))),
    lastErrorMs: () => shown(records.at(-1)) - world.truth,
    /** How far ahead of the truth retention takes the time to be. */
    retentionAheadMs() {
      const { earliest, jumps } = clock.read();
      return provenTime(earliest, jumps) - world.truth;
    },
  };
}

test.each([
  ["a year fast", [0, YEAR, 0]],
  ["an hour fast", [0, HOUR, 0]],
  ["a year fast at the very first start", [YEAR, 0]],
  ["a year fast through many starts", [0, ...Array(40).fill(YEAR), 0], 4 * HOUR],
  ["a year slow", [0, -YEAR, 0]],
  ["an hour slow", [0, -HOUR, 0]],
  ["at 1970", [0, -65 * YEAR, 0]],
  ["fast twice", [0, YEAR, 0, YEAR, 0]],
  ["fast, and later slow", [0, YEAR, 0, -YEAR, 0]],
])(
  "a lone clock that was %s leaves every time right to within the downtime",
  async (_, errors, bound = 10 * MINUTE) => {
    const store = partition();
    for (const [start, ownError] of errors.entries()) {
      await store.run({ ownError, runMs: errors.length > 9 ? MINUTE : undefined });
      if (start > 0) expect(store.retentionAheadMs()).toBeLessThanOrEqual(0);
      expect(store.times()).toEqual(store.times().toSorted((a, b) => a - b));
    }
    expect([store.errorMs() <= bound, store.lastErrorMs()]).toEqual([true, 0]);
  },
);

test("a slow clock does not move the times of a store that was running then", async () => {
  const store = partition();
  for (let day = 0; day < 60; day++) await store.run({ runMs: DAY });
  const before = store.times();
  await store.run({ ownError: -30 * DAY });
  expect(store.times().slice(0, before.length)).toEqual(before);
});

test("a clock that was slow within an idle stretch leaves earlier times right, however long the store is then off", async () => {
  const store = partition();
  await store.run();
  await store.run({ offMs: 10 * DAY });
  const before = store.times();
  await store.run({ ownError: -5 * DAY });
  await store.run({ offMs: 2 * DAY });
  expect([store.times().slice(0, before.length), store.lastErrorMs()]).toEqual([before, 0]);
});

test("a store that was off for a year has the right time at once, and retention believes it after a day", async () => {
  const store = partition();
  await store.run();
  await store.run({ offMs: YEAR, runMs: 23 * HOUR });
  expect([store.errorMs(), store.retentionAheadMs()]).toEqual([0, -YEAR]);
  await store.run({ offMs: 0, runMs: 2 * HOUR });
  expect(store.retentionAheadMs()).toBe(0);
});

test("a store that runs only by day is not held back for good", async () => {
  const store = partition();
  for (let day = 0; day < 100; day++) await store.run({ offMs: 16 * HOUR, runMs: 8 * HOUR });
  expect([store.errorMs(), store.retentionAheadMs()]).toEqual([0, -2 * 16 * HOUR]);
});

test("with two clocks, either may be a year wrong, and every time is still exact", async () => {
  const error = fc.constantFrom(YEAR, -YEAR, 30 * DAY, -30 * DAY);
  const start = fc.oneof(fc.constant({}), fc.record({ ownError: error }), fc.record({ sharedError: error }));
  const property = fc.asyncProperty(fc.array(fc.tuple(start, fc.nat(DAY)), { maxLength: 12 }), async (starts) => {
    const store = partition({ shared: true });
    await store.run();
    for (const [errors, offMs] of starts) {
      await store.run({ ...errors, offMs });
      expect([store.errorMs(), store.retentionAheadMs() <= 0]).toEqual([0, true]);
    }
  });
  await fc.assert(property, { seed: 14 });
});

test("two clocks that were fast together are corrected when both are right again", async () => {
  const store = partition({ shared: true });
  for (const error of [0, YEAR, 0]) await store.run({ ownError: error, sharedError: error });
  expect([store.errorMs() <= MINUTE, store.lastErrorMs()]).toEqual([true, 0]);
});
