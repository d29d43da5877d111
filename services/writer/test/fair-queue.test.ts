import fc from "fast-check";
import { expect, test } from "vitest";
import { FairQueue } from "../src/fair-queue.ts";

test("a lane with a backlog does not hold up another", () => {
  const queue = new FairQueue(() => 1);
  for (let n = 0; n < 1000; n++) queue.push("busy", n);
  queue.push("quiet", "mine");
  expect(queue.take(10)).toEqual([0, 1, 2, 3, 4, "mine"]);
});

test("every item comes out once, in the order of its lane", () => {
  const items = fc.array(
    fc.record({ lane: fc.constantFrom("a", "b", "c"), weight: fc.integer({ min: 1, max: 30 }) }),
  );
  fc.assert(
    fc.property(items, (items) => {
      const queue = new FairQueue(({ weight }) => weight);
      for (const item of items) queue.push(item.lane, item);
      const taken = [];
      while (!queue.empty) taken.push(...queue.take(20));
      const byLane = (list) => list.toSorted((a, b) => a.lane.localeCompare(b.lane));
      expect(byLane(taken)).toEqual(byLane(items));
    }),
    { seed: 6 },
  );
});

test("what is put back keeps its order, and waits for the other lanes", () => {
  const queue = new FairQueue(() => 1);
  for (const item of ["a1", "a2", "a3", "b1"]) queue.push(item[0], item);
  const [served, ...rest] = queue.take(100);
  queue.push("a", "a4");
  queue.putBack(rest, (item) => item[0], served[0]);
  expect(queue.take(100)).toEqual(["b1", "a2", "a3", "a4"]);
});
