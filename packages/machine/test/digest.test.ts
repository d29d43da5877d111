import fc from "fast-check";
import { expect, test } from "vitest";
import { callDigest, eventDigest } from "../src/chains/digest.ts";
import { chunkOf, seqAt, slotOf } from "../src/chains/rows.ts";
import { afterSortable, sortable } from "../src/core/table.ts";

/** The vectors are busbar's published ones. */
test("call digests match busbar's", () => {
  const common = { principal: "vk_alice", server: "srv", pin_generation: 7n };
  const first = callDigest({
    ...common,
    prev_hash: "",
    seq: 1n,
    ts: 1700000000n,
    tool: "srv_tool",
    outcome: "dispatched",
    reason: "",
    tool_digest: "abc123",
  });
  expect(first).toBe("f1e8c2ec47e8199499663f3e08272d67b96ed4d56bddc8fa9e9371352e5ba718");
  const second = {
    ...common,
    prev_hash: first,
    seq: 2n,
    ts: 1700000060n,
    tool: "srv_other",
    outcome: "refused",
    reason: "not_granted",
    tool_digest: "",
  };
  expect(callDigest(second)).toBe("721c70456695c90b0085e3ef0170d413a6fa3a1e0ebb65eb02730ab6597ef47a");
});

test.each([
  [null, "1b293d0202f52529b9ae75292c5638675a4ed2ab59e57db5b0f26016a7ef22e1"],
  [1n, "1b293d0202f52529b9ae75292c5638675a4ed2ab59e57db5b0f26016a7ef22e1"],
  [2n, "07d3b2028b0729c42fdaae5f4d59c3a98749aa88db89caabcacb5ebe3981ec28"],
  [3n, undefined],
])("the event digest of version %s matches busbar's", (digest_version, expected) => {
  const event = {
    prev_hash: "",
    task_id: "task-1",
    seq: 1n,
    ts: 1700000000n,
    kind: "task.submitted",
    context_id: "ctx-1",
  };
  expect(
    eventDigest({ ...event, principal: "vk_alice", agent_id: "planner", state: "submitted", digest_version }),
  ).toBe(expected);
});

test("any seq has one place in one chunk, and index text sorts as its integer does", () => {
  const integer = fc.oneof(fc.bigInt(0n, 300n), fc.bigInt(0n, 2n ** 63n - 1n));
  const property = fc.property(integer, integer, fc.string(), (a, b, rest) => {
    expect(seqAt(chunkOf(a), slotOf(a))).toBe(a);
    if (a !== b) expect(sortable(a) + rest < sortable(b)).toBe(a < b);
    expect(afterSortable(sortable(a) + rest)).toBe(rest);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
