import fc from "fast-check";
import { expect, test } from "vitest";
import { Budget, type Share } from "../src/budget.ts";

/** Takes `first`, then all of `more` at once as a list over several partitions does, and gives everything back. */
async function request(share: Share, first: number, more: number[]) {
  const holder = { reserved: 0 };
  const take = async (bytes: number) => {
    await share.take(holder, bytes, 5000);
    holder.reserved += bytes;
  };
  await take(first);
  await Promise.all(more.map(take));
  const { reserved } = holder;
  holder.reserved = 0;
  share.give(holder, reserved);
}

test("any mix of requests finishes, and gives the whole budget back", async () => {
  const bytes = fc.integer({ min: 1, max: 80 });
  const requests = fc.array(fc.tuple(fc.constantFrom("a", "b", "c"), bytes, fc.array(bytes, { maxLength: 4 })), {
    maxLength: 30,
  });
  await fc.assert(
    fc.asyncProperty(requests, async (requests) => {
      const budget = new Budget(120);
      await Promise.all(requests.map(([name, first, more]) => request(budget.share(name), first, more)));
      expect(budget.free).toBe(120);
    }),
    { seed: 6, numRuns: 500, endOnFailure: true },
  );
});

test("a share that has overdrawn takes no room from another", () => {
  const budget = new Budget(120);
  const [greedy, other] = [budget.share("greedy"), budget.share("other")];
  expect([greedy.take({ reserved: 0 }, 80, 1), greedy.take({ reserved: 1 }, 500, 1)]).toEqual([
    undefined,
    undefined,
  ]);
  expect([other.take({ reserved: 0 }, 10, 1), other.take({ reserved: 0 }, 10, 1)]).toEqual([undefined, undefined]);
  expect(budget.share("large").take({ reserved: 0 }, 70, 1)).toBeUndefined();
});
